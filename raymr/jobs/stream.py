"""Any programs as mapper, combiner and reducer."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from raymr.columns.batch import Batch
from raymr.columns.hashing import hash_column
from raymr.dataset.dataset import Dataset
from raymr.engine.chunks import gathered
from raymr.engine.cluster import current_folder
from raymr.engine.compiled import Array
from raymr.engine.context import current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.partitioners import HashPartitioner
from raymr.engine.settings import MB, require_at_least
from raymr.engine.sizes import MAX_FAN_OUT
from raymr.engine.sorting import external_sort
from raymr.engine.task import Task, reduce_tasks, then
from raymr.io.options import TextOptions
from raymr.io.readers import TextReader
from raymr.io.source import Paths, Source
from raymr.plan.job import Job, Want
from raymr.plan.node import Ready
from raymr.plan.rows import count_rows
from raymr.plan.sources import Scan
from raymr.records.chunk import Records, batched
from raymr.records.keys import key_order
from raymr.records.lines import argsort_lines, keys_of, lines_of, output_lines, text_of
from raymr.records.programs import Program
from raymr.records.sorting import RecordOrder
from raymr.records.user_code import UserFunction

# A reducer may print totals of its own, so their number follows the input alone, not the machine.
INPUT_BYTES_PER_REDUCER = 16 * MB
BY_KEY = RecordOrder(UserFunction(lambda row: key_order(row[0])))


def stream(
    input: Annotated[Paths, "text files"],
    *,
    mapper: Annotated[str, "a shell command that reads lines and prints key<TAB>value"],
    combiner: Annotated[str | None, "a reducer for each mapper's own output"] = None,
    reducer: Annotated[str | None, "a shell command that reads lines sorted by key"] = None,
    file: Annotated[Sequence[str], "a file to put in the programs' folder; repeatable"] = (),
    env: Annotated[Sequence[str], "NAME=VALUE for the programs; repeatable"] = (),
    key_fields: Annotated[int, "how many tab-separated fields make the key"] = 1,
    partition_fields: Annotated[
        int | None, "how many of those choose the reducer (default: all)"
    ] = None,
    **options: Annotated[Any, TextOptions],
) -> Dataset:
    """What the last program prints, by Hadoop Streaming's protocol.

    Example: raymr stream books/ --mapper ./words.py --reducer 'uniq -c' --file words.py
    """
    require_at_least(1, key_fields=key_fields, partition_fields=partition_fields)
    if (combiner and not reducer) or (partition_fields or 0) > key_fields:
        raise InputError(
            "--combiner needs --reducer, and --partition-fields is at most --key-fields."
        )
    files, environment = _read_files(file), _variables(env)

    def program(role: str, command: str) -> Program:
        return Program(role, command, files, environment, current_folder())

    source = Source(input, lambda own: TextReader(own, "lines", lines_of), TextOptions(**options))

    def build(coordinator: ShuffleCoordinator, lines: Ready, want: Want) -> list[Task]:
        tasks = then(lines.tasks, partial(map_files, program("mapper", mapper)))
        if combiner:
            tasks = then(tasks, partial(combine, program("combiner", combiner), key_fields))
        if reducer:
            needed = math.ceil(sum(task.size for task in tasks) / INPUT_BYTES_PER_REDUCER)
            count = coordinator.settings.partitions or min(max(needed, 1), MAX_FAN_OUT)
            partitioner = HashPartitioner(partial(hash_keys, partition_fields or key_fields), count)
            step = partial(reduce, program("reducer", reducer), key_fields)
            tasks = reduce_tasks(coordinator.route("map", tasks, partitioner), step)
        tasks = then(tasks, count_rows if want is Want.COUNT else as_fields)
        return BY_KEY.tasks(coordinator, tasks) if want is Want.LISTED else tasks

    steps = {"map": mapper, "combine": combiner, "shuffle by key, sort, and reduce": reducer}
    description = ", ".join(f"{step} with `{own}`" for step, own in steps.items() if own)
    return Dataset(Job((Scan((), source, "lines"),), description, build, want=Want.LISTED))


def _read_files(paths: Sequence[str]) -> dict[str, bytes]:
    listed = [Path(path) for path in ([paths] if isinstance(paths, str) else paths)]
    if len({path.name for path in listed}) < len(set(listed)):
        raise InputError("Two of the files given with --file have the same name. Rename one.")
    try:
        return {path.name: path.read_bytes() for path in listed}
    except OSError as error:
        raise InputError(f"Cannot ship --file {error.filename}: {error.strerror}.") from None


def _variables(settings: Sequence[str]) -> dict[str, str]:
    parts = [setting.partition("=") for setting in settings]
    if not all(name and equals for name, equals, _ in parts):
        raise InputError(f"--env takes NAME=VALUE, not {settings!r}.")
    return {name: value for name, _, value in parts}


def hash_keys(fields: int, lines: Batch) -> Array:
    return hash_column(keys_of(fields, lines))


def map_files(program: Program, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """A process reads from one file only, and is told which."""
    for path, own in groupby(chunks, lambda _: current().place):
        output = program.run(map(text_of, own), mapreduce_map_input_file=path, map_input_file=path)
        yield from map(output_lines, output)


def combine(program: Program, fields: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for lines in gathered(chunks, memory() // 8):
        ordered = lines.take(argsort_lines(fields, lines))
        yield from map(output_lines, program.run([text_of(ordered)]))


def reduce(program: Program, fields: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    ordered = external_sort(partial(argsort_lines, fields), chunks)
    return map(output_lines, program.run(map(text_of, ordered)))


def as_fields(chunks: Iterable[Batch]) -> Iterator[Records]:
    for lines in chunks:
        text = text_of(lines).decode(errors="surrogateescape")
        yield from batched(tuple(line.split("\t")) for line in text.split("\n")[:-1])
