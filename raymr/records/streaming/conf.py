"""A job's settings, by the names that Hadoop gives them."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.engine.settings import MAX_COUNT
from raymr.records.streaming import partitioners
from raymr.records.streaming.comparator import Comparator
from raymr.records.streaming.keys import Fields, Spec, parse_specs

REDUCERS = "mapreduce.job.reduces"
MAPS = "mapreduce.job.maps"
LEAST_SPLIT = "mapreduce.input.fileinputformat.split.minsize"
KEY_SEPARATOR = "mapreduce.map.output.key.field.separator"
KEY_FIELDS = "stream.num.map.output.key.fields"
PARTITIONER = "mapreduce.job.partitioner.class"
PARTITION_FIELDS = "mapreduce.partition.keypartitioner.options"
PARTITION_FIELD_COUNT = "num.key.fields.for.partition"
COMPARATOR = "mapreduce.job.output.key.comparator.class"
# Where Hadoop keeps its -mapper, -combiner and -reducer, URL-encoded.
COMMANDS = {
    "mapper": "stream.map.streamprocessor",
    "combiner": "stream.combine.streamprocessor",
    "reducer": "stream.reduce.streamprocessor",
}
OLD_NAMES = {
    MAPS: "mapred.map.tasks",
    LEAST_SPLIT: "mapred.min.split.size",
    REDUCERS: "mapred.reduce.tasks",
    PARTITIONER: "mapred.partitioner.class",
    PARTITION_FIELDS: "mapred.text.key.partitioner.options",
    COMPARATOR: "mapred.output.key.comparator.class",
    "mapreduce.partition.keycomparator.options": "mapred.text.key.comparator.options",
    KEY_SEPARATOR: "map.output.key.field.separator",
    "mapreduce.output.textoutputformat.separator": "mapred.textoutputformat.separator",
    "mapreduce.output.fileoutputformat.compress": "mapred.output.compress",
    "mapreduce.output.fileoutputformat.compress.codec": "mapred.output.compression.codec",
    "mapreduce.job.id": "mapred.job.id",
    "mapreduce.job.name": "mapred.job.name",
    "mapreduce.task.id": "mapred.tip.id",
    "mapreduce.task.attempt.id": "mapred.task.id",
    "mapreduce.task.ismap": "mapred.task.is.map",
    "mapreduce.task.partition": "mapred.task.partition",
    "mapreduce.map.input.file": "map.input.file",
    "mapreduce.map.input.start": "map.input.start",
    "mapreduce.map.input.length": "map.input.length",
}
NEW_NAMES = {old: new for new, old in OLD_NAMES.items()}
# Hadoop's defaults, and the two others that streaming jobs name.
KNOWN_CLASSES = re.compile(
    r"org\.apache\.hadoop\.[\w.]+\."
    r"(KeyFieldBased(Comparator|Partitioner)|HashPartitioner|Text(In|Out)putFormat)"
)
# Settings that change what a record is, each with the one value that raymr has.
FIXED = {
    "textinputformat.record.delimiter": "\n",
    "stream.map.input.ignoreKey": "true",
    "stream.stderr.reporter.prefix": "reporter:",
    "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs": "false",
    **{
        f"stream.{step}.{side}": "text"
        for step in ("map", "reduce")
        for side in ("input", "output")
    },
}
# Settings that change which records there are, each with what to do instead.
REFUSED = {
    "mapreduce.input.fileinputformat.inputdir": "Name the inputs with -input.",
    "mapred.input.dir": "Name the inputs with -input.",
    "mapreduce.input.linerecordreader.line.maxlength": "Let the mapper drop long lines.",
    "mapred.linerecordreader.maxlength": "Let the mapper drop long lines.",
    "aggregate.max.num.unique.values": "Leave it out, and UniqValueCount counts all values.",
}


def require_known(java_class: str) -> None:
    if not KNOWN_CLASSES.fullmatch(java_class):
        raise InputError(
            f"raymr runs no Java, so it cannot use {java_class}. It knows KeyFieldBasedComparator "
            "and KeyFieldBasedPartitioner, and `cat` does what an identity class does."
        )


def parse_assignments(flag: Flag | str, assignments: Iterable[str]) -> dict[str, str]:
    values = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise InputError(flag, f" takes NAME=VALUE, not {assignment!r}.")
        values[name] = value
    return values


@dataclass(frozen=True)
class Conf:
    values: dict[str, str]

    @classmethod
    def of(cls, settings: Iterable[str]) -> "Conf":
        given = parse_assignments("-D", settings)
        values = {NEW_NAMES.get(name, name): value for name, value in given.items()}
        for name, value in values.items():
            if name.startswith("mapred") and name.endswith(".class"):
                require_known(value)
            if value != FIXED.get(name, value):
                raise InputError(f"raymr has {name} only as {FIXED[name]!r}, not {value!r}.")
            if name in REFUSED:
                raise InputError(f"raymr has no setting {name}. {REFUSED[name]}")
        return cls(values)

    def __or__(self, more: dict[str, object]) -> "Conf":
        """A value of None leaves its setting as it is."""
        given = {name: str(value) for name, value in more.items() if value is not None}
        return Conf(self.values | given)

    def number(self, name: str, default: int, least: int = 1, most: int = MAX_COUNT) -> int:
        text = self.values.get(name, str(default)).strip()
        if not (text.isdecimal() and least <= int(text) <= most):
            raise InputError(f"{name} is a whole number from {least} to {most:,}, not {text!r}.")
        return int(text)

    def separator(self, name: str) -> bytes:
        return os.fsencode(self.values.get(name, "\t"))

    def output_of(self, step: str) -> Fields:
        """How the lines that a `map` or a `reduce` program prints are cut into key and value."""
        count = self.number(f"stream.num.{step}.output.key.fields", 1)
        return Fields(self.separator(f"stream.{step}.output.field.separator"), count)

    def comparator(self) -> Comparator:
        """As in Hadoop, a class's options count only if the class is named."""
        if "KeyFieldBased" not in self.values.get(COMPARATOR, ""):
            return Comparator(b"", ())
        specs = parse_specs(self.values.get("mapreduce.partition.keycomparator.options", ""))
        return Comparator(self._key_separator(), specs)

    def key_hash(self, first_fields: int | None = None) -> partitioners.KeyHash:
        """`first_fields` are cut like the mapper's lines, unless keys have their own separator."""
        if first_fields:
            separator = self.output_of("map").separator
            if KEY_SEPARATOR in self.values:
                separator = self._key_separator()
            return partial(partitioners.hash_first_fields, Fields(separator, first_fields))
        if "KeyFieldBased" not in self.values.get(PARTITIONER, ""):
            return partitioners.hash_bytes
        if PARTITION_FIELD_COUNT in self.values:
            count = self.number(PARTITION_FIELD_COUNT, 0, least=0)
            specs: tuple[Spec, ...] = (Spec(last_field=count),) if count else ()
        else:
            specs = parse_specs(self.values.get(PARTITION_FIELDS, ""))
        if not specs:
            return partitioners.hash_characters
        return partial(partitioners.hash_parts, self._key_separator(), specs)

    def _key_separator(self) -> bytes:
        separator = self.separator(KEY_SEPARATOR)
        if not separator:
            raise InputError(f"{KEY_SEPARATOR} is empty, so keys have no fields. Give it a value.")
        return separator

    def for_task(self, number: int, is_map: bool) -> "Conf":
        task = f"local_0001_{'m' if is_map else 'r'}_{number:06}"
        return self | {
            "mapreduce.job.id": "job_local_0001",
            "mapreduce.task.id": f"task_{task}",
            "mapreduce.task.attempt.id": f"attempt_{task}_0",
            "mapreduce.task.ismap": str(is_map).lower(),
            "mapreduce.task.partition": number,
        }

    @property
    def variables(self) -> dict[str, str]:
        """Each setting under its new and its old name, with `_` for what is no letter or digit."""
        old = {OLD_NAMES[name]: value for name, value in self.values.items() if name in OLD_NAMES}
        settings = old | self.values
        return {re.sub(r"[^A-Za-z0-9]", "_", name): value for name, value in settings.items()}
