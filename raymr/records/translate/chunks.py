"""Chunks as values, and values as records."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.coded import Coded
from raymr.columns.row import row_type
from raymr.columns.texts import Texts
from raymr.records.chunk import Records
from raymr.records.objects import Objects, Shape
from raymr.records.translate.limits import UnknownError, take_room, take_room_for
from raymr.records.translate.names import is_plain_tuple_class
from raymr.records.translate.values import (
    Bools,
    Boxed,
    Constant,
    Dicts,
    Floats,
    Ints,
    Lists,
    Nullable,
    Numbers,
    Rows,
    Strs,
    Tuples,
    Value,
)


@dataclass(frozen=True, eq=False)
class Unopened(Value):
    """A column of a type that has no forms, such as times. Most functions never read it."""

    array: pa.Array
    kind: ClassVar = None

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Rows) -> "Unopened":
        return Unopened(
            self.array[rows] if isinstance(rows, slice) else arrow.take(self.array, rows)
        )

    def tolist(self) -> list[Any]:
        return self._items

    def is_like(self, other: Value) -> bool:
        return False

    @cached_property
    def _items(self) -> list[Any]:
        return arrow.to_list(self.array)


def value_of(chunk: object) -> Value:
    if isinstance(chunk, Batch):
        fields = [_of_column(chunk, name) for name in chunk.names]
        return Tuples(fields, row_type(chunk.names))
    assert isinstance(chunk, Records)
    return value_of_objects(chunk.column() if chunk.is_column else Objects.plain(chunk.items))


def value_of_objects(column: Objects | None) -> Value:
    if column is None or not column.shape.is_plain:
        raise UnknownError("its records are mutable or of mixed types")
    kind = column.shape.kind
    if not column.shape.fields:
        return _of_array(column.array)
    if kind is not tuple and not is_plain_tuple_class(kind):
        raise UnknownError("its records are named tuples with methods")
    assert kind
    fields = list(map(value_of_objects, column.fields()))
    return Nullable.of(Tuples(fields, kind), arrow.nulls(column.array))


def _of_column(batch: Batch, name: str) -> Value:
    column = batch.columns[name]
    if isinstance(column, Texts):
        return Strs(column)
    if isinstance(column, pa.Array | Coded):
        return _of_array(batch.arrow(name))
    is_numbers = isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
    return _of_array(batch.arrow(name)) if is_numbers else Boxed.of(column.tolist())


def _of_array(array: pa.Array) -> Value:
    kind = array.type
    value: Value
    if arrow.is_text(kind):
        value = Strs(Texts.from_arrow(array))
    elif pa.types.is_boolean(kind):
        value = Bools(arrow.to_numpy(array))
    elif pa.types.is_integer(kind) and kind != pa.uint64():
        value, unusual = Ints.guarded(arrow.to_numpy(array).astype(np.int64, copy=False))
        if unusual.any():
            return Boxed.of(arrow.to_list(array))
    elif kind in (pa.float64(), pa.float32()):
        value, unusual = Floats.guarded(arrow.to_numpy(array).astype(np.float64, copy=False))
        if unusual.any():
            return Boxed.of(arrow.to_list(array))
    else:
        return Unopened(array)
    return Nullable.of(value, arrow.nulls(array))


def as_records(value: Value) -> Records | list[object]:
    """`Records` that are a column, if the value's types allow it, and else a list."""
    if not len(value):
        return []
    if column := _as_objects(value):
        return Records.of_column(column)
    if _count_made_anew(value) > 1:
        raise UnknownError("a record has several lists or dicts, which might be one object")
    return value.tolist()


def _as_objects(value: Value) -> Objects | None:
    match value:
        case Strs() | Numbers():
            return Objects(value.to_arrow(), Shape(value.kind))
        case Tuples(fields, cls):
            columns = []
            for field in fields:
                if (column := _as_objects(field)) is None:
                    return None
                columns.append(column)
            return Objects.of_fields(columns, cls)
        case Constant() if one := Objects.plain([value.value]):
            take_room(one.nbytes * len(value))
            return one.repeated(len(value))
        case Boxed() | Nullable() | Unopened():
            items = value.tolist()
            # Many rows may refer to one large value from outside.
            take_room_for(items)
            return Objects.plain(items)
    return None


def _count_made_anew(value: Value) -> float:
    """The most lists, sets and dicts that `tolist` makes for the separate parts of one row."""
    match value:
        case Tuples(fields):
            return sum(map(_count_made_anew, fields))
        case Dicts(_, fields):
            return max(1, _count_made_anew(fields))
        case Nullable(inner):
            return _count_made_anew(inner)
        case Lists(items):
            return math.inf if _count_made_anew(items) else 1
    return value.kind in (set, dict) and not isinstance(value, Boxed)
