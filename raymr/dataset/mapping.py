"""Users' steps on each record or batch, and reducing batches."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from operator import length_hint
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns.keys import hash_texts
from raymr.columns.texts import Texts
from raymr.dataset.keys import canonical, stable_hash
from raymr.dataset.records import Records, Table, as_table, batched
from raymr.dataset.user_code import UserFunction, show
from raymr.engine.chunks import resized, stored_size
from raymr.engine.compiled import Array
from raymr.engine.context import Tally, current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.task import Task, reduce_tasks, then
from raymr.io.formats import combine_tables

COLUMNS = "batch columns"


def map_records(mapper: UserFunction, chunks: Iterable[Any]) -> Iterator[Records]:
    def in_hand() -> str:
        return f"on the record {show(records[-length_hint(rest) - 1])} of {current().place}"

    for chunk in chunks:
        rest = iter(records := chunk.records())
        results = chain.from_iterable(map(mapper.generator(), rest))
        with mapper.blamed(in_hand):
            yield from batched(results)


def map_tables(mapper: UserFunction, chunks: Iterable[Any]) -> Iterator[Table]:
    return _apply(mapper, resized(_tables(chunks), stored_size()))


def reduce_tables_plan(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    reducer: UserFunction,
    key: Sequence[str],
    combiner: UserFunction | None,
) -> list[Task]:
    """A combiner may change the columns, so unlike one for records it sees every row."""

    def prepare(chunks: Iterable[Any]) -> Iterator[Table]:
        tables = _tables(chunks)
        return _apply(combiner, resized(tables, memory() // 16)) if combiner else tables

    def reduce(chunks: Iterable[Table]) -> Iterator[Table]:
        return _apply(reducer, [Table(combine_tables([chunk.table for chunk in chunks]))])

    return reduce_tasks(
        coordinator.shuffle("map", then(tasks, prepare), partial(_words, key)), reduce
    )


def _tables(chunks: Iterable[Any]) -> Iterator[Table]:
    return (Table(chunk.to_arrow()) for chunk in chunks if len(chunk))


def _apply(function: UserFunction, chunks: Iterable[Table]) -> Iterator[Table]:
    for chunk in chunks:
        call = function.get()
        with function.blamed(lambda: f"on a batch of {current().place}"):
            result = call(chunk.table)
            for item in (
                result if inspect.isgenerator(result) or isinstance(result, list) else [result]
            ):
                if item is not None:
                    yield Table(_as_table(function, item))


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


def _words(key: Sequence[str], chunk: Table) -> Array:
    words = np.zeros(len(chunk), np.int64)
    for name in key:
        if name not in chunk.names:
            raise InputError(f"The key {name!r} is not among the columns {chunk.names!r:.300}.")
        words = words * 1_000_003 + _column_words(name, chunk.table[name].combine_chunks())
    return words


def _column_words(name: str, column: pa.Array) -> Array:
    """Equal values get equal words whatever a batch's types, as 6 and 6.0 do. Nulls get 0."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind, types = column.type, pa.types
    if (
        types.is_integer(kind)
        or types.is_floating(kind)
        or types.is_boolean(kind)
        or types.is_decimal(kind)
    ):
        numbers = column.cast(pa.float64(), safe=False).fill_null(0).to_numpy() + 0.0
        return np.where(np.isnan(numbers), 1.5, numbers).view(np.int64)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        texts, words = Texts.from_arrow(column), np.zeros(len(column), np.int64)
        hash_texts(texts.data, texts.starts, texts.ends, words)
        return words
    if types.is_nested(kind):
        raise InputError(f"The column {name!r} holds {kind}, which cannot be a key.")
    return np.array([stable_hash(canonical(value)) for value in column.to_pylist()], np.int64)
