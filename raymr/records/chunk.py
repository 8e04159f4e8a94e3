"""The chunk of Python records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from raymr.base.units import KB
from raymr.columns.batch import Batch
from raymr.columns.column import Unwrapped
from raymr.engine.chunks import resized
from raymr.engine.task import Chunk
from raymr.kernels.compiled import Array
from raymr.records.classes import Token
from raymr.records.frozen import (
    MUTABLE,
    SCALAR_BYTES,
    TEXT_BYTES,
    TUPLE_BYTES,
    Freezer,
    Frozen,
    Unpicklable,
    thaw,
    weight,
    weight_of_items,
)
from raymr.records.objects import Objects, Shape
from raymr.records.tabulating import table_of

C = TypeVar("C", bound=Chunk)

# Records stay in the CPU's cache if they are made, used and freed in batches of this size.
BATCH_BYTES = 256 * KB


class HasRecords(Chunk, Protocol):
    """A chunk that a user's function can read, such as `Records` or a table's `Batch`."""

    def records(self) -> Sequence[object]: ...

    def to_arrow(self) -> pa.Table: ...


class Records:
    """Its items are immutable or frozen, so no reader can change what another reads.

    They are a list where they were made, and a column once they have been stored.
    """

    schema = "records"

    def __init__(
        self, items: list[object] | Objects, nbytes: int, tokens: Sequence[Token] = ()
    ) -> None:
        self._items = items
        self.nbytes = nbytes
        # The records of `from_items` belong to no run that would keep their classes' tokens alive.
        self._tokens = tokens

    @classmethod
    def of_column(cls, column: Objects) -> "Records":
        return cls(column, column.nbytes + len(column) * _overhead(column.shape))

    @classmethod
    def concat(cls, chunks: Sequence["Records"]) -> "Records":
        nbytes = sum(chunk.nbytes for chunk in chunks)
        columns = [chunk._items for chunk in chunks if isinstance(chunk._items, Objects)]
        if len(columns) == len(chunks) and len({column.shape for column in columns}) == 1:
            return Records(Objects.concat(columns), nbytes)
        return Records(list(chain.from_iterable(chunk.items for chunk in chunks)), nbytes)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[object]:
        return each_record([self])

    def __getitem__(self, rows: slice) -> "Records":
        return self._part(self._items[rows])

    def __reduce__(self) -> tuple[object, ...]:
        return Records, (self.column(), self.nbytes)

    def take(self, rows: Array) -> "Records":
        if isinstance(self._items, Objects):
            return self._part(self._items[rows])
        return self._part(list(map(self._items.__getitem__, rows.tolist())))

    @property
    def items(self) -> list[object]:
        return self._items.items() if isinstance(self._items, Objects) else self._items

    @property
    def names(self) -> tuple[str, ...]:
        (first,) = self[:1].records()
        return getattr(first, "_fields", ()) if isinstance(first, tuple) else ()

    @property
    def is_column(self) -> bool:
        return isinstance(self._items, Objects)

    def column(self) -> Objects:
        return self._items if isinstance(self._items, Objects) else Objects.of(self._items)

    def records(self) -> list[Any]:
        items = self._items
        if isinstance(items, Objects):
            return items.tolist()
        if {Frozen, Unpicklable}.isdisjoint(map(type, items)):
            return items
        return list(map(thaw, items))

    def as_batch(self) -> Batch | None:
        """The fields as columns, if the records are all tuples of single plain values."""
        column = self._items if isinstance(self._items, Objects) else Objects.plain(self._items)
        if column is None or not column.shape.is_plain or column.array.null_count:
            return None
        fields = column.fields()
        if not fields or any(field.shape.fields for field in fields):
            return None
        return Batch(**{str(number): field.array for number, field in enumerate(fields)})

    def to_arrow(self) -> pa.Table:
        return table_of(self.records())

    def _part(self, items: list[object] | Objects) -> "Records":
        """A part's share of `nbytes` goes by its bytes in a column, and by its rows in a list."""
        if isinstance(items, Objects) and isinstance(self._items, Objects):
            return Records(items, self.nbytes * items.nbytes // max(self._items.nbytes, 1))
        return Records(items, self.nbytes * len(items) // max(len(self), 1))


def _overhead(shape: Shape) -> int:
    """What a record takes as Python objects, beyond its bytes in a column."""
    if shape.fields:
        return TUPLE_BYTES + sum(map(_overhead, shape.fields))
    return TEXT_BYTES if shape.kind is str else SCALAR_BYTES


def batch_records(records: Iterable[object]) -> Iterator[Records]:
    """Each record is measured, and frozen if need be, before the next is asked for.

    A record that has no pickle ends its chunk, so that it is read before its maker can change it.
    """
    if isinstance(records, Records):
        yield from filter(len, [records])
        return
    items: list[object] = []
    size = 0
    freezer = Freezer()
    for record in records:
        record_size = weight_of_items(record) if type(record) is tuple else weight(record)
        if record_size == MUTABLE:
            record, record_size = freezer.seal(record)
        size += record_size
        items.append(record)
        if size >= BATCH_BYTES or type(record) is Unpicklable:
            yield Records(items, size, freezer.tokens)
            items = []
            size = 0
            freezer = Freezer()
            del record  # or it would stay in memory while the next is made
    if items:
        yield Records(items, size, freezer.tokens)


def in_small_pieces(chunks: Iterable[C]) -> Iterator[C]:
    """Rows take many times the room as Python objects, so few are converted at a time."""
    return (piece for chunk in chunks for piece in resized([chunk], BATCH_BYTES))


def each_record(chunks: Iterable[HasRecords]) -> Iterator[object]:
    return chain.from_iterable(piece.records() for piece in in_small_pieces(chunks))


def column_values(batch: Batch, name: str) -> list[object]:
    column = batch.columns[name]
    if isinstance(column, np.ndarray | Unwrapped):
        return list(column.tolist())
    return batch.arrow(name).tolist()


def to_rows(chunk: HasRecords, is_table: bool) -> Batch:
    """A table's batch as it is, and any other chunk as one column, beside which a key can go."""
    if is_table:
        assert isinstance(chunk, Batch)
        return chunk
    records = (
        chunk if isinstance(chunk, Records) else Records.concat([*batch_records(chunk.records())])
    )
    return Batch(record=records.column())


def from_rows(rows: Batch, is_table: bool) -> Batch | Records:
    if is_table:
        return rows
    return Records(rows.column("record", Objects), rows.nbytes + TUPLE_BYTES * len(rows))


def as_table(data: object, copy: bool = False) -> pa.Table:
    """A data frame's index becomes a column only if it has a name.

    Arrow shares numpy's memory, so arrays that their owner may change again need a `copy`.
    """
    if hasattr(data, "index") and hasattr(data, "reset_index") and hasattr(data, "copy"):
        return pa.Table.from_pandas(data.copy(deep=copy), preserve_index=any(data.index.names))
    if copy and isinstance(data, dict):
        data = {
            name: column.copy() if isinstance(column, np.ndarray) else column
            for name, column in data.items()
        }
    return data if isinstance(data, pa.Table) else pa.table(data)
