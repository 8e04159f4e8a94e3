"""Any programs as mapper, combiner and reducer."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from raymr.dataset.dataset import Dataset
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.ray.cluster import current_folder
from raymr.engine.settings import require_at_least
from raymr.engine.task import Task, size_of, then
from raymr.io.options import TextOptions
from raymr.io.readers import TextReader, lines_of
from raymr.io.results.spec import OutputSpec
from raymr.io.source import Paths, Source
from raymr.io.storage.files import File
from raymr.io.storage.place import Place
from raymr.plan.job import Job, Want
from raymr.plan.node import Node, Ready
from raymr.plan.rows import count_rows
from raymr.plan.sources import Scan
from raymr.records.checksums import checksum
from raymr.records.streaming import conf as hadoop
from raymr.records.streaming import steps
from raymr.records.streaming.conf import Conf
from raymr.records.streaming.keys import KeyRules, Reducers
from raymr.records.streaming.programs import Program

JAVA_CLASS = re.compile(r"([a-z]\w*\.)+[A-Z][A-Za-z][\w$]+")
BY_FIELDS = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"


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
    if partition_fields:
        conf |= {hadoop.PARTITIONER: BY_FIELDS, hadoop.PARTITION_FIELDS: f"-k1,{partition_fields}"}
    if combiner and not reducer and hadoop.REDUCERS not in conf.values:
        raise InputError("--combiner needs --reducer.")
    if reducer == "NONE" or not (reducer or hadoop.REDUCERS in conf.values):
        conf |= {hadoop.REDUCERS: 0}
    if (partition_fields or 0) > conf.output_of("map").in_key:
        raise InputError("--partition-fields is at most --key-fields.")
    rules, files = conf.key_rules, _shipped([file] if isinstance(file, str) else file)
    lenient = conf.values.get("stream.non.zero.exit.is.failure", "").lower() == "false"

    variables = hadoop.pairs_of("--env", env)

    def program(role: str, command: str) -> Program:
        if JAVA_CLASS.fullmatch(command) and command not in files:
            hadoop.require_known(command)
        word, space, rest = command.partition(" ")
        word = os.path.basename(word) if word in file and os.path.basename(word) in files else word
        return Program(role, word + space + rest, files, variables, current_folder(), lenient)

    maps = program("mapper", mapper)
    combines = program("combiner", combiner) if combiner and combiner != steps.AGGREGATE else None
    reduces = program("reducer", reducer) if reducer else None
    build = partial(_tasks, conf, rules, maps, combines, reduces)
    named = {"map": mapper, "combine": combiner, "shuffle by key, sort, and reduce": reducer}
    titles = [f"{step} with `{own}`" for step, own in named.items() if own]
    scan = Scan((), Source(input, _reader, TextOptions(**options)), "lines")
    return Output(Job((scan,), titles, build, want=Want.ROWS))


def _tasks(
    conf: Conf,
    rules: KeyRules,
    maps: Program,
    combines: Program | None,
    reduces: Program | None,
    coordinator: ShuffleCoordinator,
    lines: Ready,
    want: Want,
) -> list[Task]:
    coordinator.scheduler.checksum = checksum
    count = conf.number(hadoop.REDUCERS, coordinator.settings.partitions or 1, 0)
    job, tasks = conf | {hadoop.REDUCERS: count, "mapreduce.job.maps": len(lines.tasks)}, []
    for number, task in enumerate(lines.tasks):
        task = task.then(partial(steps.mapped, maps, own := job.for_task(number, True)))
        if combines and count:
            task = task.then(partial(steps.combined, combines, own))
        tasks.append(task)
    if count:
        partitions, tasks = coordinator.route("map and shuffle", tasks, Reducers(rules, count)), []
        for number, shards in enumerate(partitions):
            step = partial(steps.reduced, reduces, job.for_task(number, False))
            tasks.append(Task(f"reducer {number}", step, [shards], size_of(shards)))
    return then(tasks, count_rows if want is Want.COUNT else partial(steps.as_records, conf))


class Output(Dataset):
    """The lines stay in the programs' order, and each reducer has its own part."""

    def _printed(self) -> Node:
        return self.node

    def _spec(self, rows: Ready) -> OutputSpec:
        return replace(super()._spec(rows), keeps_empty_parts=True)


def _reader(file: File) -> TextReader:
    return TextReader(replace(file, verbatim=file.encoding == "utf-8"), "lines", lines_of)


def _shipped(paths: Sequence[str]) -> dict[str, bytes]:
    """The content of each file, by its path in the programs' folder."""
    files: dict[str, bytes] = {}
    for path, _, alias in (own.partition("#") for own in dict.fromkeys(map(os.fspath, paths))):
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
