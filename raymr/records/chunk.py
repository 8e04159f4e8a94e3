"""The chunk of Python records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.units import KB
from raymr.columns.batch import Batch
from raymr.engine.chunks import resized
from raymr.kernels.compiled import Array
from raymr.records.classes import Token
from raymr.records.frozen import (
    SCALAR_BYTES,
    SCALARS,
    TUPLE_BYTES,
    Freezer,
    Frozen,
    Unpicklable,
    thaw,
)
from raymr.records.objects import Objects
from raymr.records.tabulating import table_of

# Records that are made, used and freed this few at a time stay in the CPU's cache.
BATCH_BYTES = 256 * KB


class Records:
    """Its items are immutable or frozen, so whoever reads it gets records of their own.

    They are a list where they were made, and a column once they have been stored.
    """

    schema = "records"

    def __init__(
        self, items: list[Any] | Objects, nbytes: int, tokens: Sequence[Token] = ()
    ) -> None:
        self._items, self.nbytes = items, nbytes
        self._tokens = tokens  # held for the records of `from_items`, which belong to no run

    @classmethod
    def concat(cls, chunks: Sequence["Records"]) -> "Records":
        items = list(chain.from_iterable(chunk.items for chunk in chunks))
        return Records(items, sum(chunk.nbytes for chunk in chunks))

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, rows: slice) -> "Records":
        return self._part(self._items[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        return Records, (self.column(), self.nbytes)

    def take(self, rows: Array) -> "Records":
        if isinstance(self._items, Objects):
            return self._part(self._items[rows])
        return self._part(list(map(self._items.__getitem__, rows.tolist())))

    @property
    def items(self) -> list[Any]:
        return self._items.items() if isinstance(self._items, Objects) else self._items

    @property
    def names(self) -> tuple[str, ...]:
        (first,) = self[:1].records()
        return getattr(first, "_fields", ()) if isinstance(first, tuple) else ()

    def column(self) -> Objects:
        return self._items if isinstance(self._items, Objects) else Objects.of(self._items)

    def records(self) -> list[Any]:
        if isinstance(items := self._items, Objects):
            return items.tolist()
        return (
            items if {Frozen, Unpicklable}.isdisjoint(map(type, items)) else list(map(thaw, items))
        )

    def as_batch(self) -> Batch | None:
        """The fields as columns, if the records are all tuples of single plain values."""
        column = self._items if isinstance(self._items, Objects) else Objects.plain(self._items)
        if column is None or not column.shape.is_plain or column.array.null_count:
            return None
        fields = column.fields()
        flat = fields and not any(field.shape.fields for field in fields)
        return Batch(**{str(n): field.array for n, field in enumerate(fields)}) if flat else None

    def to_arrow(self) -> pa.Table:
        return table_of(self.records())

    def _part(self, items: list[Any] | Objects) -> "Records":
        """A column knows which of its parts hold the large records."""
        if isinstance(items, Objects) and isinstance(self._items, Objects):
            return Records(items, self.nbytes * items.nbytes // max(self._items.nbytes, 1))
        return Records(items, self.nbytes * len(items) // max(len(self), 1))


def batched(records: Iterable[Any]) -> Iterator[Records]:
    """Each record is measured, and frozen if need be, before the next is asked for."""
    items: list[Any] = []
    size, freezer = 0, Freezer()
    for record in records:
        if type(record) in SCALARS:
            size += SCALAR_BYTES
        else:
            record, own = freezer.sealed(record)
            size += own
        items.append(record)
        if size >= BATCH_BYTES or type(record) is Unpicklable:
            yield Records(items, size, freezer.tokens)
            items, size, freezer = [], 0, Freezer()
            del record  # or it would stay in memory while the next is made
    if items:
        yield Records(items, size, freezer.tokens)


def in_small_pieces(chunks: Iterable[Any]) -> Iterator[Any]:
    """Rows take many times the room as Python objects."""
    return (piece for chunk in chunks for piece in resized([chunk], BATCH_BYTES))


def to_rows(chunk: Any, is_table: bool) -> Batch:
    """A table's batch as it is, and any other chunk as one column, beside which a key can go."""
    if is_table:
        return chunk
    records = chunk if isinstance(chunk, Records) else Records.concat([*batched(chunk.records())])
    return Batch(record=records.column())


def from_rows(rows: Batch, is_table: bool) -> Any:
    return rows if is_table else Records(rows.record, rows.nbytes + TUPLE_BYTES * len(rows))


def as_table(data: Any, copy: bool = False) -> pa.Table:
    """A data frame's index becomes a column only if it has a name.

    Arrow shares numpy's memory, so arrays that their owner may change again need a `copy`.
    """
    if hasattr(data, "index") and hasattr(data, "reset_index"):
        return pa.Table.from_pandas(data.copy(deep=copy), preserve_index=any(data.index.names))
    if copy and isinstance(data, dict):
        data = {
            name: own.copy() if isinstance(own, np.ndarray) else own for name, own in data.items()
        }
    return data if isinstance(data, pa.Table) else pa.table(data)
