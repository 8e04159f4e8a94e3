"""Users' steps on each record or batch, and reducing batches."""

import inspect
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from operator import length_hint
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.columns.hashing import HashOf
from raymr.engine.chunks import resized, stored_size
from raymr.engine.compiled import Array
from raymr.engine.context import Tally, current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.task import Task, reduce_tasks, then
from raymr.io.formats import combine_tables
from raymr.records.chunk import BATCH_BYTES, Records, as_table, batched
from raymr.records.user_code import UserFunction, show

COLUMNS = "batch columns"


def map_records(mapper: UserFunction, chunks: Iterable[Any]) -> Iterator[Records]:
    def in_hand() -> str:
        return f"on the record {show(records[-length_hint(rest) - 1])} of {current().place}"

    for chunk in in_small_pieces(chunks):
        rest = iter(records := chunk.records())
        results = chain.from_iterable(map(mapper.generator(), rest))
        with mapper.blamed(in_hand):
            yield from batched(results)


def in_small_pieces(chunks: Iterable[Any]) -> Iterator[Any]:
    """A table's rows take many times the room as tuples."""
    for chunk in filter(len, chunks):
        yield from resized([chunk], BATCH_BYTES) if isinstance(chunk, Batch) else [chunk]


def as_strings(lines: Iterable[Batch]) -> Iterator[Records]:
    return (Records.of(own.value.tolist()) for own in in_small_pieces(lines))


def keep_records(test: UserFunction, chunks: Iterable[Any]) -> Iterator[Any]:
    return (_kept(test, chunk, chunk.records()) for chunk in in_small_pieces(chunks))


def keep_lines(test: UserFunction, lines: Iterable[Batch]) -> Iterator[Batch]:
    return (_kept(test, own, own.value.tolist()) for own in in_small_pieces(lines))


def _kept(test: UserFunction, chunk: Any, records: list[Any]) -> Any:
    return chunk.take(np.flatnonzero(list(map(bool, test.of_each(records)))))


def map_tables(mapper: UserFunction, chunks: Iterable[Any]) -> Iterator[Batch]:
    return _apply(mapper, map(Batch.to_arrow, resized(_batches(chunks), stored_size())))


def reduce_table_tasks(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    reducer: UserFunction,
    keys: tuple[str, ...],
    combiner: UserFunction | None,
) -> list[Task]:
    """A combiner may change the columns, so unlike one for records it sees every row."""

    def prepare(chunks: Iterable[Any]) -> Iterator[Batch]:
        if not combiner:
            return _batches(chunks)
        return _apply(combiner, map(Batch.to_arrow, resized(_batches(chunks), memory() // 16)))

    def reduce(chunks: Iterable[Batch]) -> Iterator[Batch]:
        return _apply(reducer, [combine_tables([chunk.to_arrow() for chunk in chunks])])

    partitions, _ = coordinator.shuffle("map", then(tasks, prepare), partial(_hash, keys))
    return reduce_tasks(partitions, reduce)


def _batches(chunks: Iterable[Any]) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        yield from [chunk] if isinstance(chunk, Batch) else Batch.from_arrow(chunk.to_arrow())


def _apply(function: UserFunction, tables: Iterable[pa.Table]) -> Iterator[Batch]:
    for table in tables:
        call = function.get()
        with function.blamed(lambda: f"on a batch of {current().place}"):
            result = call(table)
            for item in (
                result if inspect.isgenerator(result) or isinstance(result, list) else [result]
            ):
                if item is not None:
                    yield from Batch.from_arrow(_as_table(function, item))


def _as_table(function: UserFunction, item: Any) -> pa.Table:
    if not isinstance(item, dict) and not hasattr(item, "__arrow_c_stream__"):
        raise InputError(
            f"{function.name} gave {show(item)}. Return or yield Arrow tables, data frames, or "
            "dicts of columns."
        )
    table = as_table(item)
    if len(table):
        current().tally.see(COLUMNS, (function.key, function.name, tuple(table.column_names)))
    return table


def check_columns(tally: Tally) -> None:
    """Rows are read by position, so a function's tables must all have the same columns."""
    for (key, name, first), (other_key, _, second) in pairwise(sorted(tally.seen[COLUMNS])):
        if key == other_key:
            raise InputError(
                f"{name} gave tables with the columns {list(first)} and with {list(second)}. "
                "Select the same columns, in the same order, in every batch."
            )


def _hash(keys: tuple[str, ...], batch: Batch) -> Array:
    for name in set(keys) - set(batch.names):
        raise InputError(f"The key {name!r} is not among the columns {list(batch.names)!r:.300}.")
    return HashOf(keys)(batch)
