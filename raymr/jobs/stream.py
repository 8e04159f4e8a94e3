"""Any programs as mapper, combiner and reducer."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from raymr.columns.keys import hash_texts
from raymr.dataset.dataset import Dataset
from raymr.dataset.keys import key_order
from raymr.dataset.lines import Lines
from raymr.dataset.programs import Program
from raymr.dataset.recipe import reading
from raymr.dataset.records import Records
from raymr.dataset.sorting import external_sort, sort_tasks
from raymr.dataset.user_code import UserFunction
from raymr.engine.chunks import gathered
from raymr.engine.cluster import current_folder
from raymr.engine.compiled import Array
from raymr.engine.context import current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.partitioners import HashPartitioner
from raymr.engine.settings import MB, require_at_least
from raymr.engine.sizes import MAX_FAN_OUT
from raymr.engine.task import Task, reduce_tasks, then
from raymr.io.readers import TextReader
from raymr.io.source import Paths, Source, TextOptions

# A reducer may print totals of its own, so their number follows the input alone, not the machine.
INPUT_BYTES_PER_REDUCER = 16 * MB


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

    source = Source(
        input, lambda own: TextReader(own, "lines", Lines.of_block), TextOptions(**options)
    )
    lines, recipe = reading(source, "lines")

    def plan(coordinator: ShuffleCoordinator) -> list[Task]:
        tasks = then(lines(coordinator), partial(map_files, program("mapper", mapper)))
        if combiner:
            tasks = then(tasks, partial(combine, program("combiner", combiner), key_fields))
        if reducer:
            needed = math.ceil(sum(task.size for task in tasks) / INPUT_BYTES_PER_REDUCER)
            count = coordinator.settings.partitions or min(max(needed, 1), MAX_FAN_OUT)
            partitioner = HashPartitioner(partial(key_words, partition_fields or key_fields), count)
            step = partial(reduce, program("reducer", reducer), key_fields)
            tasks = reduce_tasks(coordinator.route("map", tasks, partitioner), step)
        return then(tasks, as_fields)

    def sorted_plan(coordinator: ShuffleCoordinator) -> list[Task]:
        return sort_tasks(
            coordinator, plan(coordinator), UserFunction(lambda row: key_order(row[0]))
        )

    steps = {"map": mapper, "combine": combiner, "shuffle by key, sort, and reduce": reducer}
    recipe = recipe.then(
        *(f"{step} with `{command}`" for step, command in steps.items() if command)
    )
    return Dataset(plan, recipe, sorted_plan=sorted_plan)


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


def key_words(fields: int, lines: Lines) -> Array:
    keys, words = lines.keys(fields), np.zeros(len(lines), np.int64)
    hash_texts(keys.data, keys.starts, keys.ends, words)
    return words


def map_files(program: Program, chunks: Iterable[Lines]) -> Iterator[Lines]:
    """A process reads from one file only, and is told which."""
    for path, own in groupby(chunks, lambda _: current().place):
        output = program.run(
            map(Lines.text, own), mapreduce_map_input_file=path, map_input_file=path
        )
        yield from map(Lines.of_output, output)


def combine(program: Program, fields: int, chunks: Iterable[Lines]) -> Iterator[Lines]:
    for lines in gathered(chunks, memory() // 4):
        yield from map(Lines.of_output, program.run([lines.sorted(fields).text()]))


def reduce(program: Program, fields: int, chunks: Iterable[Lines]) -> Iterator[Lines]:
    def key(line: bytes) -> bytes:
        return b"\t".join(line.split(b"\t", fields)[:fields])

    ordered = external_sort(chunks, lambda lines: lines.sorted(fields), key)
    blocks = (c.text() if isinstance(c, Lines) else b"\n".join([*c.items, b""]) for c in ordered)
    return map(Lines.of_output, program.run(blocks))


def as_fields(chunks: Iterable[Lines]) -> Iterator[Records]:
    for lines in chunks:
        text = lines.text().decode(errors="surrogateescape")
        yield Records.of([tuple(line.split("\t")) for line in text.split("\n")[:-1]])
