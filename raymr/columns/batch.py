"""Named columns of equal length: the chunk of the built-in jobs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from raymr.columns.key_order import argsort_keys, search_keys, search_numbers
from raymr.columns.keys import Keys
from raymr.columns.numbers import to_arrow
from raymr.engine.chunks import concat
from raymr.engine.compiled import Array

Column = Any  # a numpy array, Keys, Texts or Lists


class Batch:
    """Columns are attributes: `Batch(key=keys, count=counts).count`."""

    def __init__(self, **columns: Column) -> None:
        self.__dict__.update(columns)

    def __getattr__(self, name: str) -> Column:
        raise AttributeError(name)

    @classmethod
    def concat(cls, chunks: Sequence["Batch"]) -> Self:
        return cls(**{name: concat(c.columns[name] for c in chunks) for name in chunks[0].columns})

    @property
    def columns(self) -> dict[str, Column]:
        return self.__dict__

    @property
    def schema(self) -> Hashable:
        return tuple(self.columns)

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, rows: Array | slice) -> "Batch":
        return Batch(**{name: column[rows] for name, column in self.columns.items()})

    def take(self, rows: Array) -> "Batch":
        """The rows, copied, so that they do not keep this batch's text alive."""
        rows = rows.astype(np.int64, copy=False)
        return Batch(**{name: _take(column, rows) for name, column in self.columns.items()})

    def replace(self, **columns: Column) -> "Batch":
        return Batch(**self.columns | columns)

    def records(self) -> list[tuple[Any, ...]]:
        return list(zip(*(column.tolist() for column in self.columns.values()), strict=True))

    def to_arrow(self) -> pa.Table:
        arrays = [
            to_arrow(column) if isinstance(column, np.ndarray) else column.to_arrow()
            for column in self.columns.values()
        ]
        return pa.Table.from_arrays(arrays, list(self.columns))


def _take(column: Column, rows: Array) -> Column:
    return column.take(rows) if isinstance(column, np.ndarray) else column[rows].packed()


@dataclass(frozen=True)
class By:
    """An order of batch rows, by these columns. A leading minus makes a number column descend."""

    names: tuple[str, ...]

    def sort(self, batch: Batch) -> Batch:
        return batch.take(self.argsort(batch))

    def argsort(self, chunk: Batch) -> Array:
        """Stable."""
        columns = self._columns(chunk)
        if (order := _argsort_packed(columns)) is not None:
            return order
        order = np.arange(len(chunk))
        for column in reversed(columns):
            keys = isinstance(column, Keys)
            order = order[
                argsort_keys(column[order]) if keys else column[order].argsort(kind="stable")
            ]
        return order

    def search(self, bounds: Batch, chunk: Batch) -> Array:
        if len(self.names) == 1:
            (cuts,), (column,) = self._columns(bounds), self._columns(chunk)
            if isinstance(column, Keys):
                return search_keys(cuts, column)
            return search_numbers(cuts, column)
        order = self.argsort(Batch.concat([bounds, chunk]))
        places = np.empty(len(order), np.int64)
        places[order] = np.cumsum(order < len(bounds))
        return places[len(bounds) :]

    def _columns(self, batch: Batch) -> list[Column]:
        return [-batch.columns[n[1:]] if n[0] == "-" else batch.columns[n] for n in self.names]


def by(*names: str) -> By:
    return By(names)


def _argsort_packed(columns: Sequence[Column]) -> Array | None:
    """Sort one word a row, made of its integers and its place. That is several times faster."""
    if any(isinstance(column, Keys) for column in columns) or not len(columns[0]):
        return None
    places = np.arange(len(columns[0]))
    words, used = places.copy(), len(places).bit_length()
    mask = (1 << used) - 1
    for column in reversed(columns):
        least = int(column.min())
        width = (int(column.max()) - least).bit_length()
        if used + width > 63:
            return None
        words |= (column.astype(np.int64) - least) << used
        used += width
    if (words[1:] > words[:-1]).all():
        return places
    words.sort()
    return words & mask
