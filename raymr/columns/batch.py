"""Named, typed columns of equal length: the chunk of every table, a user's or a built-in job's."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar, cast

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.column import Column, Unwrapped
from raymr.columns.row import Row, row_type
from raymr.columns.types import cast_table, common_type, plain_table_schema
from raymr.engine.chunks import concat
from raymr.kernels.compiled import Array

C = TypeVar("C", bound=Column)


class Batch:
    """Code that knows what a column holds asks for it as that: `batch.numbers("count")`."""

    __slots__ = ("_nbytes", "columns")

    def __init__(self, /, **columns: Column) -> None:
        self.columns = columns
        self._nbytes: int | None = None

    def column(self, name: str, kind: type[C]) -> C:
        column = self.columns[name]
        assert isinstance(column, kind), f"{name} is {type(column)}"
        return column

    def numbers(self, name: str) -> Array:
        return self.column(name, np.ndarray)

    def arrow(self, name: str) -> pa.Array:
        """The column as an Arrow array, whatever holds it."""
        return as_arrow(self.columns[name])

    def __reduce__(self) -> tuple[object, ...]:
        columns = {
            name: arrow.trim_buffers(column) if isinstance(column, pa.Array) else column
            for name, column in self.columns.items()
        }
        return _batch, (columns,)

    @staticmethod
    def from_arrow(table: pa.Table) -> Iterator["Batch"]:
        """A batch for each of the table's chunks."""
        names = table.column_names
        require_distinct(names)
        plain = cast_table(table, plain_table_schema(table))
        if not names:
            return
        for part in filter(len, plain.to_batches()):
            yield _batch(dict(zip(names, part.columns, strict=True)))

    @staticmethod
    def of_nulls(schema: pa.Schema, rows: int) -> "Batch":
        return _batch({field.name: pa.nulls(rows, field.type) for field in schema})

    @classmethod
    def concat(cls, chunks: Sequence["Batch"]) -> "Batch":
        names = chunks[0].columns
        return _batch({name: concat_columns([c.columns[name] for c in chunks]) for name in names})

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def schema(self) -> Hashable:
        """Only Arrow arrays need their type here. Any other column's follows from its name."""
        return tuple((name, getattr(column, "type", None)) for name, column in self.columns.items())

    @property
    def nbytes(self) -> int:
        """Arrow takes microseconds to measure a column, and every step asks."""
        if self._nbytes is None:
            self._nbytes = sum(column.nbytes for column in self.columns.values())
        return self._nbytes

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, rows: Array | slice) -> "Batch":
        """A slice, the rows of a mask, or those with these numbers."""
        if isinstance(rows, slice):
            return _batch({name: column[rows] for name, column in self.columns.items()})
        return _batch({name: _select(column, rows) for name, column in self.columns.items()})

    def take(self, rows: Array) -> "Batch":
        """The rows, copied, so that they do not keep this batch's text alive."""
        rows = rows.astype(np.int64, copy=False)
        return _batch({name: _take(column, rows) for name, column in self.columns.items()})

    def pick(self, names: Iterable[str]) -> "Batch":
        return _batch({name: self.columns[name] for name in names})

    def replace(self, /, **columns: Column) -> "Batch":
        return _batch(self.columns | columns)

    def records(self) -> list[Row]:
        lists = (
            arrow.to_list(column) if isinstance(column, pa.Array) else column.tolist()
            for column in self.columns.values()
        )
        rows = zip(*lists, strict=True)
        return list(map(row_type(self.names), rows))

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_arrays(list(map(as_arrow, self.columns.values())), self.names)


def _batch(columns: dict[str, Column]) -> Batch:
    batch = Batch()
    batch.columns = columns
    return batch


def require_distinct(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two columns are named {twice!r}. Rename one of them.")


def as_arrow(column: Column) -> pa.Array:
    if isinstance(column, np.ndarray):
        return arrow.from_numpy(column)
    return column if isinstance(column, pa.Array) else _as_unwrapped(column).to_arrow()


def _as_unwrapped(column: Column) -> Unwrapped:
    """For what is neither Arrow's nor numpy's. `isinstance` is slow, as it computes `nbytes`."""
    return cast(Unwrapped, column)


def _select(column: Column, rows: Array) -> Column:
    if not isinstance(column, pa.Array):
        return column[rows]
    selection = arrow.from_numpy(rows)
    return column.filter(selection) if rows.dtype == bool else column.take(selection)


def _take(column: Column, rows: Array) -> Column:
    if isinstance(column, pa.Array):
        return arrow.take(column, rows)
    if isinstance(column, np.ndarray):
        return column.take(rows)
    return _as_unwrapped(column)[rows].packed()


def concat_columns(columns: list[Column]) -> Column:
    kinds = {(type(column), getattr(column, "type", None)) for column in columns}
    if len(kinds) == 1 and not isinstance(columns[0], pa.Array):
        return concat(columns)
    arrays = list(map(as_arrow, columns))
    if len(kinds) > 1:
        kind = common_type(array.type for array in arrays)
        arrays = [array.cast(kind) for array in arrays]
    return arrow.concat(arrays)
