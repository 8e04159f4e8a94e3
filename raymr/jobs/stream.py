"""Any programs as mapper, combiner and reducer."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any
from urllib.parse import unquote_plus

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.dataset.dataset import Dataset
from raymr.engine.ray.cluster import current_folder
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, size_of, then
from raymr.io.options import TextOptions
from raymr.io.results.spec import OutputSpec
from raymr.io.source import Paths, Source
from raymr.io.splits import read_tasks
from raymr.io.storage.place import Place
from raymr.plan.job import Job, Want
from raymr.plan.node import Node, Ready, frozen
from raymr.plan.rows import count_rows
from raymr.plan.sources import Scan
from raymr.records.checksums import checksum
from raymr.records.streaming import conf as hadoop
from raymr.records.streaming import steps
from raymr.records.streaming.comparator import Comparator
from raymr.records.streaming.conf import Conf
from raymr.records.streaming.inputs import hadoop_readers, line_reader
from raymr.records.streaming.partitioners import KeyHash, Reducers
from raymr.records.streaming.programs import Program, hadoop_words

JAVA_CLASS = re.compile(r"([a-z]\w*\.)+[A-Z][A-Za-z][\w$]+")


def stream(
    input: Annotated[Paths, "text files"],
    *,
    mapper: Annotated[str, "a shell command that reads lines and prints key<TAB>value"],
    combiner: Annotated[str | None, "a reducer for each mapper's own output"] = None,
    reducer: Annotated[
        str | None, "a shell command that reads lines sorted by key, or aggregate"
    ] = None,
    reducers: Annotated[
        int | None, "how many; without --reducer they only sort (default: --partitions, or 1)"
    ] = None,
    file: Annotated[
        Sequence[str], "a file or folder to put beside the programs, or PATH#NAME; repeatable"
    ] = (),
    env: Annotated[Sequence[str], "NAME=VALUE for the programs; repeatable"] = (),
    define: Annotated[Sequence[str], "a Hadoop setting, as NAME=VALUE; repeatable"] = (),
    key_fields: Annotated[int | None, "how many fields make the key (default: 1)"] = None,
    partition_fields: Annotated[
        int | None, "how many of those choose the reducer (default: all)"
    ] = None,
    **options: Annotated[Any, TextOptions],
) -> Dataset:
    """What the last program prints, by Hadoop Streaming's protocol.

    Hadoop's own flags work too: -input, -output, -mapper, -combiner, -reducer, -file, -files,
    -cmdenv, -numReduceTasks, -partitioner and -D.

    Example: raymr stream books/ --mapper ./words.py --reducer 'uniq -c' --file words.py
    """
    require_at_least(1, key_fields=key_fields, partition_fields=partition_fields)
    conf = Conf.of(define) | {hadoop.KEY_FIELDS: key_fields, hadoop.REDUCERS: reducers}
    if combiner and not reducer and hadoop.REDUCERS not in conf.values:
        raise InputError("--combiner needs --reducer.")
    if reducer == "NONE" or not (reducer or hadoop.REDUCERS in conf.values):
        conf |= {hadoop.REDUCERS: 0}
    if (partition_fields or 0) > conf.output_of("map").in_key:
        raise InputError("--partition-fields is at most --key-fields.")
    paths = [file] if isinstance(file, str) else list(map(os.fspath, file))
    files = _shipped(paths)
    lenient = conf.values.get("stream.non.zero.exit.is.failure", "").lower() == "false"

    variables = hadoop.pairs_of("--env", env)

    def program(role: str, command: str) -> Program:
        if JAVA_CLASS.fullmatch(command) and command not in files:
            hadoop.require_known(command)
        given = _by_shipped_name(command, paths)
        words = hadoop_words(given) if hadoop.COMMANDS[role] in conf.values else None
        if not given.strip() or words == ():
            raise InputError(f"The {role} is empty. `cat` passes lines on unchanged.")
        return Program(role, given, words, files, variables, current_folder(), lenient)

    for role, command in {"mapper": mapper, "combiner": combiner, "reducer": reducer}.items():
        setting = hadoop.COMMANDS[role]
        if setting in conf.values and unquote_plus(conf.values[setting]) != command:
            raise InputError(f"{setting} is not the {role}. Name it once, with -{role}.")
    if steps.AGGREGATE in (str(combiner).lower(), str(reducer).lower()):
        combiner = None  # Hadoop, too, replaces it with one that changes no result
    maps = program("mapper", mapper)
    combines = program("combiner", combiner) if combiner else None
    reduces = program("reducer", reducer) if reducer else None
    order, key_hash = conf.comparator(), conf.key_hash(partition_fields)
    build = partial(_tasks, conf, order, key_hash, maps, combines, reduces)
    named = {"map": mapper, "combine": combiner, "shuffle by key, sort, and reduce": reducer}
    titles = [f"{step} with `{own}`" for step, own in named.items() if own]
    scan = _scan(Source(input, line_reader, TextOptions(**options)), conf)
    return Output(Job((scan,), titles, build, want=Want.ROWS))


def _scan(source: Source, conf: Conf) -> Scan:
    """Hadoop's splits apply if one of their settings is given."""
    if hadoop.MAPS not in conf.values and hadoop.LEAST_SPLIT not in conf.values:
        return Scan((), source, "lines")
    maps = conf.number(hadoop.MAPS, 1, least=0)
    least_bytes = conf.number(hadoop.LEAST_SPLIT, 0, least=0, most=2**63 - 1)
    return HadoopScan((), source, "lines", maps=maps, least_bytes=least_bytes)


@frozen
class HadoopScan(Scan):
    """Has a task for each of Hadoop's splits."""

    maps: int = 1
    least_bytes: int = 0

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        files = [reader.file for reader in self.readers]
        readers = hadoop_readers(files, self.maps, self.least_bytes)
        return self.ready(read_tasks(coordinator, self.source.options, readers, packed=False))


def _tasks(
    conf: Conf,
    order: Comparator,
    key_hash: KeyHash,
    maps: Program,
    combines: Program | None,
    reduces: Program | None,
    coordinator: ShuffleCoordinator,
    lines: Ready,
    want: Want,
) -> list[Task]:
    coordinator.scheduler.checksum = checksum
    count = conf.number(hadoop.REDUCERS, coordinator.settings.partitions or 1, 0)
    job, tasks = conf | {hadoop.REDUCERS: count, hadoop.MAPS: len(lines.tasks)}, []
    for number, task in enumerate(lines.tasks):
        told = job.for_task(number, True)
        task = task.then(partial(steps.mapped, maps, told))
        if combines and count:
            task = task.then(partial(steps.combined, combines, told, order))
        tasks.append(task)
    if count:
        partitions = coordinator.route("map and shuffle", tasks, Reducers(key_hash, count))
        tasks = []
        for number, shards in enumerate(partitions):
            step = partial(steps.reduced, reduces, job.for_task(number, False), order)
            tasks.append(Task(f"reducer {number}", step, [shards], size_of(shards)))
    return then(tasks, count_rows if want is Want.COUNT else partial(steps.as_records, conf))


class Output(Dataset):
    """The lines stay in the programs' order, and each reducer has its own part."""

    def _printed(self) -> Node:
        return self.node

    def _spec(self, rows: Ready) -> OutputSpec:
        return replace(super()._spec(rows), keeps_empty_parts=True)


def _by_shipped_name(command: str, paths: Sequence[str]) -> str:
    """A program that is shipped lies in the programs' folder, whatever path it was named by."""
    word, space, rest = command.partition(" ")
    if os.path.abspath(word) in map(os.path.abspath, paths):
        return os.path.basename(word) + space + rest
    return command


def _shipped(paths: Sequence[str]) -> dict[str, bytes]:
    """The content of each file, by its path in the programs' folder."""
    files: dict[str, bytes] = {}
    for path, _, alias in (own.partition("#") for own in dict.fromkeys(paths)):
        place = Place.of(path)
        name = alias or place.base_name
        if "/" in name or name in (".", ".."):
            raise InputError(f"The name after # in --file {path} has to be a plain one.")
        try:
            inner = (
                [own for own, info in place.children(True).items() if info.is_file]
                if place.is_folder()
                else [""]
            )
            found = {
                f"{name}/{own}".rstrip("/"): (place / own if own else place).read_bytes()
                for own in inner
            }
        except OSError as error:
            raise InputError(f"Cannot ship --file {place.name}: {error}") from None
        if any(files.get(own, content) != content for own, content in found.items()):
            raise InputError(f"Two of the files given with --file are named {name}. Rename one.")
        files |= found
    return files
