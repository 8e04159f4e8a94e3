"""Any programs as mapper, combiner and reducer."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import unquote_plus

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag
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
        int | None,
        "how many; with no reducer they only sort (default: one, unless partitions are set)",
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
    **options: Annotated[Any, TextOptions],  # noqa: ANN401
) -> Dataset:
    """What the last program prints, by Hadoop Streaming's protocol.

    Hadoop's own flags work too: -input, -output, -mapper, -combiner, -reducer, -file, -files,
    -cmdenv, -numReduceTasks, -partitioner and -D.

    Example: raymr stream books/ --mapper ./words.py --reducer 'uniq -c' --file words.py
    """
    require_at_least(1, key_fields=key_fields, partition_fields=partition_fields)
    conf = Conf.of(define) | {hadoop.KEY_FIELDS: key_fields, hadoop.REDUCERS: reducers}
    if combiner and not reducer and hadoop.REDUCERS not in conf.values:
        raise InputError(Flag("combiner"), " needs ", Flag("reducer"), ".")
    if reducer == "NONE" or not (reducer or hadoop.REDUCERS in conf.values):
        conf |= {hadoop.REDUCERS: 0}
    if (partition_fields or 0) > conf.output_of("map").in_key:
        raise InputError(Flag("partition_fields"), " is at most ", Flag("key_fields"), ".")
    paths = [file] if isinstance(file, str) else list(map(os.fspath, file))
    files = _read_shipped(paths)
    variables = hadoop.parse_assignments(Flag("env"), env)
    may_fail = conf.values.get("stream.non.zero.exit.is.failure", "").lower() == "false"

    def program(role: str, command: str) -> Program:
        if JAVA_CLASS.fullmatch(command) and command not in files:
            hadoop.require_known(command)
        given = _by_shipped_name(command, paths)
        words = hadoop_words(given) if hadoop.COMMANDS[role] in conf.values else None
        if not given.strip() or words == ():
            raise InputError(f"The {role} is empty. `cat` passes lines on unchanged.")
        return Program(role, given, words, files, variables, current_folder(), may_fail)

    _require_named_once(conf, mapper=mapper, combiner=combiner, reducer=reducer)
    if steps.AGGREGATE in (str(combiner).lower(), str(reducer).lower()):
        combiner = None  # Hadoop, too, replaces it with one that changes no result
    job = StreamingJob(
        conf,
        mapper=program("mapper", mapper),
        combiner=program("combiner", combiner) if combiner else None,
        reducer=program("reducer", reducer) if reducer else None,
        order=conf.comparator(),
        key_hash=conf.key_hash(partition_fields),
    )
    commands = {"map": mapper, "combine": combiner, "shuffle by key, sort, and reduce": reducer}
    titles = [f"{step} with `{command}`" for step, command in commands.items() if command]
    scan = _scan(Source(input, line_reader, TextOptions(**options)), conf)
    return Output(Job((scan,), titles, partial(_tasks, job), want=Want.ROWS))


def _require_named_once(conf: Conf, **commands: str | None) -> None:
    """Hadoop's flag for a program also sets its setting, so the two have to agree."""
    for role, command in commands.items():
        setting = hadoop.COMMANDS[role]
        if setting in conf.values and unquote_plus(conf.values[setting]) != command:
            raise InputError(f"{setting} is not the {role}. Name it once, with -{role}.")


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


@dataclass(frozen=True)
class StreamingJob:
    conf: Conf
    mapper: Program
    combiner: Program | None
    reducer: Program | None
    order: Comparator
    key_hash: KeyHash


def _tasks(
    job: StreamingJob, coordinator: ShuffleCoordinator, lines: Ready, want: Want
) -> list[Task]:
    coordinator.scheduler.checksum = checksum
    reducers = job.conf.number(hadoop.REDUCERS, coordinator.settings.partitions or 1, least=0)
    conf = job.conf | {hadoop.REDUCERS: reducers, hadoop.MAPS: len(lines.tasks)}
    tasks = []
    for number, task in enumerate(lines.tasks):
        task_conf = conf.for_task(number, is_map=True)
        task = task.then(partial(steps.run_mapper, job.mapper, task_conf))
        if job.combiner and reducers:
            task = task.then(partial(steps.run_combiner, job.combiner, task_conf, job.order))
        tasks.append(task)
    if reducers:
        partitions = coordinator.route("map and shuffle", tasks, Reducers(job.key_hash, reducers))
        tasks = []
        for number, shards in enumerate(partitions):
            task_conf = conf.for_task(number, is_map=False)
            step = partial(steps.run_reducer, job.reducer, task_conf, job.order)
            tasks.append(Task(f"reducer {number}", step, [shards], size_of(shards)))
    return then(tasks, count_rows if want is Want.COUNT else partial(steps.as_records, job.conf))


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


def _read_shipped(paths: Sequence[str]) -> dict[str, bytes]:
    """The content of each file, by its path in the programs' folder."""
    files: dict[str, bytes] = {}
    for given in dict.fromkeys(paths):
        path, _, alias = given.partition("#")
        place = Place.of(path)
        name = alias or place.base_name
        if "/" in name or name in (".", ".."):
            raise InputError(
                "The name after # in ", Flag("file"), f" {path} has to be a plain one."
            )
        try:
            found = _read_file_or_folder(place, name)
        except OSError as error:
            raise InputError("Cannot ship ", Flag("file"), f" {place.name}: {error}") from None
        namesakes = {path: files[path] for path in files if path.partition("/")[0] == name}
        if namesakes and _clash(namesakes, found):
            raise InputError(
                "Two of the files given with ", Flag("file"), f" are named {name}. Rename one."
            )
        files |= found
    return files


def _read_file_or_folder(place: Place, name: str) -> dict[str, bytes]:
    if not place.is_folder():
        return {name: place.read_bytes()}
    return {
        f"{name}/{path}": (place / path).read_bytes()
        for path, info in place.children(recursive=True).items()
        if info.is_file
    }


def _clash(files: dict[str, bytes], more: dict[str, bytes]) -> bool:
    """Whether one path would have two contents, or be both a file and a folder."""
    if any(files.get(path, content) != content for path, content in more.items()):
        return True
    paths = files.keys() | more.keys()
    return any(str(folder) in paths for path in paths for folder in PurePosixPath(path).parents)
