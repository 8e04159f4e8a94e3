"""A job's settings, by the names that Hadoop gives them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from raymr.engine.errors import InputError
from raymr.engine.settings import MAX_COUNT
from raymr.records.streaming.keys import Fields, KeyRules, parse_specs

REDUCERS = "mapreduce.job.reduces"
KEY_FIELDS = "stream.num.map.output.key.fields"
PARTITIONER = "mapreduce.job.partitioner.class"
PARTITION_FIELDS = "mapreduce.partition.keypartitioner.options"
COMPARATOR = "mapreduce.job.output.key.comparator.class"
OLD_NAMES = {
    REDUCERS: "mapred.reduce.tasks",
    PARTITIONER: "mapred.partitioner.class",
    PARTITION_FIELDS: "mapred.text.key.partitioner.options",
    COMPARATOR: "mapred.output.key.comparator.class",
    "mapreduce.partition.keycomparator.options": "mapred.text.key.comparator.options",
    "mapreduce.map.output.key.field.separator": "map.output.key.field.separator",
    "mapreduce.output.textoutputformat.separator": "mapred.textoutputformat.separator",
    "mapreduce.output.fileoutputformat.compress": "mapred.output.compress",
    "mapreduce.output.fileoutputformat.compress.codec": "mapred.output.compression.codec",
    "mapreduce.job.id": "mapred.job.id",
    "mapreduce.job.name": "mapred.job.name",
    "mapreduce.job.maps": "mapred.map.tasks",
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
    **{
        f"stream.{step}.{side}": "text"
        for step in ("map", "reduce")
        for side in ("input", "output")
    },
}


def require_known(java_class: str) -> None:
    if not KNOWN_CLASSES.fullmatch(java_class):
        raise InputError(
            f"raymr runs no Java, so it cannot use {java_class}. It knows KeyFieldBasedComparator "
            "and KeyFieldBasedPartitioner, and `cat` does what an identity class does."
        )


def pairs_of(flag: str, settings: Iterable[str]) -> dict[str, str]:
    parts = [setting.partition("=") for setting in settings]
    for name, equals, value in parts:
        if not (name and equals):
            raise InputError(f"{flag} takes NAME=VALUE, not {name + equals + value!r}.")
    return {name: value for name, _, value in parts}


@dataclass(frozen=True)
class Conf:
    values: dict[str, str]

    @classmethod
    def of(cls, settings: Iterable[str]) -> "Conf":
        values = {NEW_NAMES.get(name, name): own for name, own in pairs_of("-D", settings).items()}
        for name, value in values.items():
            if name.startswith("mapred") and name.endswith(".class"):
                require_known(value)
            if value != FIXED.get(name, value):
                raise InputError(f"raymr has {name} only as {FIXED[name]!r}, not {value!r}.")
        return cls(values)

    def __or__(self, more: dict[str, object]) -> "Conf":
        given = {name: str(value) for name, value in more.items() if value is not None}
        return Conf(self.values | given)

    def number(self, name: str, default: int, least: int = 1) -> int:
        text = self.values.get(name, str(default)).strip()
        if not (text.isdecimal() and least <= int(text) <= MAX_COUNT):
            raise InputError(
                f"{name} is a whole number from {least} to {MAX_COUNT:,}, not {text!r}."
            )
        return int(text)

    def separator(self, name: str) -> bytes:
        if not 0 < len(separator := self.values.get(name, "\t").encode()) <= 8:
            raise InputError(f"{name} takes 1 to 8 bytes, not {separator!r}.")
        return separator

    def output_of(self, step: str) -> Fields:
        """How the lines that a `map` or a `reduce` program prints are cut into key and value."""
        count = self.number(f"stream.num.{step}.output.key.fields", 1)
        return Fields(self.separator(f"stream.{step}.output.field.separator"), count)

    @property
    def key_rules(self) -> KeyRules:
        """As in Hadoop, a class's options count only if the class is named."""
        get = self.values.get
        by_fields = "KeyFieldBased" in get(PARTITIONER, "")
        counted = get("num.key.fields.for.partition")
        partition = f"-k1,{counted}" if counted else get(PARTITION_FIELDS, "")
        order = get("mapreduce.partition.keycomparator.options", "")
        return KeyRules(
            self.separator("mapreduce.map.output.key.field.separator"),
            parse_specs(order) if "KeyFieldBased" in get(COMPARATOR, "") else (),
            parse_specs(partition) if by_fields else None,
        )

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
        return {
            re.sub(r"[^A-Za-z0-9]", "_", name): own for name, own in (old | self.values).items()
        }
