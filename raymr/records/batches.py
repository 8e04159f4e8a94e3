"""Users' steps on whole batches."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.hashing import HashOf
from raymr.columns.types import combine_tables, public_table
from raymr.engine.chunks import resized, stored_size
from raymr.engine.context import Tally, current, doing, memory, timed
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, reduce_tasks, then
from raymr.records.blaming import show
from raymr.records.chunk import HasRecords, as_table
from raymr.records.user_code import Shipped


@dataclass
class ColumnsGiven:
    """Each sequence of column names that one function's tables have had."""

    function: str = ""
    headers: set[tuple[str, ...]] = field(default_factory=set)

    def add(self, other: "ColumnsGiven") -> None:
        self.function = self.function or other.function
        self.headers |= other.headers


def map_tables(
    most_rows: int | None, mapper: Shipped, chunks: Iterable[HasRecords]
) -> Iterator[Batch]:
    tables = _tables(chunks, stored_size())
    if most_rows:
        tables = (
            table[start : start + most_rows]
            for table in tables
            for start in range(0, len(table), most_rows)
        )
    return _apply(mapper, tables)


def reduce_table_tasks(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    reducer: Shipped,
    keys: tuple[str, ...],
    combiner: Shipped | None,
) -> list[Task]:
    """A combiner may change the columns, so unlike one for records it sees every row."""

    def prepare(chunks: Iterable[HasRecords]) -> Iterator[Batch]:
        batches = (
            _apply(combiner, _tables(chunks, memory() // 16)) if combiner else _batches(chunks)
        )
        return (_require_keys(keys, batch) for batch in batches)

    def reduce(chunks: Iterable[Batch]) -> Iterator[Batch]:
        return _apply(reducer, [combine_tables([chunk.to_arrow() for chunk in chunks])])

    partitions, _ = coordinator.shuffle("shuffle by key", then(tasks, prepare), HashOf(keys))
    return reduce_tasks(partitions, reduce)


def _batches(chunks: Iterable[HasRecords]) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        if isinstance(chunk, Batch):
            yield chunk
        else:
            yield from Batch.from_arrow(chunk.to_arrow())


def _tables(chunks: Iterable[HasRecords], nbytes: int) -> Iterator[pa.Table]:
    return map(Batch.to_arrow, resized(_batches(chunks), nbytes))


def _apply(function: Shipped, tables: Iterable[pa.Table]) -> Iterator[Batch]:
    call = function.start()
    for table in tables:
        current().stop_if_cancelled()
        with function.blamed(lambda: f"on a batch of {current().place}"):
            with doing(function.activity):
                result = call(public_table(table))
            if inspect.isgenerator(result) or isinstance(result, list):
                yield from _as_batches(function, timed(function.activity, result))
            else:
                yield from _as_batches(function, [result])
    with function.blamed(lambda: "as it was flushed"):
        yield from _as_batches(function, function.flush(is_single=_is_table))


def _is_table(item: object) -> bool:
    return isinstance(item, dict) or hasattr(item, "__arrow_c_stream__")


def _as_batches(function: Shipped, items: Iterable[object]) -> Iterator[Batch]:
    for item in items:
        if item is not None:
            yield from Batch.from_arrow(_require_table(function, item))


def _require_table(function: Shipped, item: object) -> pa.Table:
    if not _is_table(item):
        raise InputError(
            f"{function.name} gave {show(item)}. Return or yield Arrow tables, data frames, or "
            "dicts of columns."
        )
    table = as_table(item, copy=True)
    if len(table):
        given = ColumnsGiven(function.name, {tuple(table.column_names)})
        current().tally.finding(ColumnsGiven, function.key).add(given)
    return table


def check_columns(tally: Tally) -> None:
    """Rows are read by position, so a function's tables must all have the same columns."""
    for given in tally.findings(ColumnsGiven):
        if len(given.headers) > 1:
            first, second, *_ = map(list, sorted(given.headers))
            raise InputError(
                f"{given.function} gave tables with the columns {first} and with {second}. "
                "Select the same columns, in the same order, in every batch."
            )


def _require_keys(keys: tuple[str, ...], batch: Batch) -> Batch:
    for name in keys:
        if name not in batch.columns:
            raise InputError(
                f"The key {name!r} is not among the columns {list(batch.names)!r:.300}."
            )
    return batch
