"""Python values as a column, from which exactly those values come back.

Values of one plain type, None among them, are an Arrow array of that type, and tuples of one
length have such a column for each field. Anything else is a column of pickles.
"""

import datetime as dt
import pickle
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter, itemgetter
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.texts import FEW_STRINGS, Texts
from raymr.columns.types import USUAL_TYPES
from raymr.kernels.compiled import Array
from raymr.records import classes, frozen
from raymr.records.frozen import Freezer, Frozen, Unpicklable

# Times of day are left out, since Arrow would lose their zones. A column's text may exceed 2 GB.
ARROW_TYPES: dict[type, pa.DataType] = {
    **{kind: USUAL_TYPES[kind] for kind in (bool, int, float, dt.date, dt.datetime, dt.timedelta)},
    NoneType: pa.null(),
    str: pa.large_string(),
    bytes: pa.large_binary(),
}
KINDS: dict[pa.DataType, type] = {
    **{ARROW_TYPES[kind]: kind for kind in (bool, int, float, str, bytes, dt.date)},
    **dict.fromkeys([pa.int8(), pa.int16(), pa.int32(), pa.uint8(), pa.uint16(), pa.uint32()], int),
    pa.float32(): float,
    pa.string(): str,
    pa.binary(): bytes,
}
# Arrow counts a duration's microseconds in 64 bits.
MAX_DAYS = 10**8


class Shape(NamedTuple):
    """The values' type, or `Frozen` for pickles. A tuple type comes with its fields' shapes."""

    kind: type | None
    fields: tuple["Shape", ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether Arrow holds the values themselves, so that kernels can compare them."""
        return self.kind is not Frozen and all(field.is_plain for field in self.fields)


NONES = Shape(None)
PICKLES = Shape(Frozen)


@dataclass(frozen=True)
class Objects:
    array: pa.Array
    shape: Shape

    @classmethod
    def of(cls, items: Sequence[object]) -> "Objects":
        """Each item is immutable, or has been frozen."""
        return _column(items, set(map(type, items)), may_pickle=True)

    @classmethod
    def plain(cls, items: Sequence[object], kinds: set[type] | None = None) -> "Objects | None":
        """None unless the items need no pickles. The caller may know their `kinds` already."""
        try:
            return _column(items, kinds or set(map(type, items)), may_pickle=False)
        except TypeError:
            return None

    @classmethod
    def of_arrow(cls, array: pa.Array) -> "Objects | None":
        """A table's column, if its type is one whose values this can hold as they are."""
        kind = KINDS.get(array.type)
        if kind is None:
            return None
        is_usual = array.type == ARROW_TYPES[kind]
        return cls(array if is_usual else array.cast(ARROW_TYPES[kind]), Shape(kind))

    @classmethod
    def pickled(cls, items: Sequence[object]) -> "Objects":
        pickles = list(map(_require_pickle, items, repeat(Freezer())))
        return cls(pa.array(pickles, pa.large_binary()), PICKLES)

    @classmethod
    def of_fields(
        cls, fields: Sequence["Objects"], kind: type | None = tuple, nulls: Array | None = None
    ) -> "Objects":
        names = list(map(str, range(len(fields))))
        mask = None if nulls is None else arrow.from_numpy(nulls)
        array = pa.StructArray.from_arrays([field.array for field in fields], names, mask=mask)
        return cls(array, Shape(kind, tuple(field.shape for field in fields)))

    @classmethod
    def nones(cls, count: int) -> "Objects":
        return cls(pa.nulls(count), NONES)

    @classmethod
    def concat(cls, columns: Sequence["Objects"]) -> "Objects":
        """A column of Nones fits any shape. Otherwise, what differs in shape is pickled."""
        typed = [column for column in columns if column.shape != NONES] or columns
        first = typed[0]
        if all(column.shape == first.shape for column in typed):
            arrays = [
                pa.nulls(len(column), first.array.type) if column.shape == NONES else column.array
                for column in columns
            ]
            return cls(pa.concat_arrays(arrays), first.shape)
        kind = first.shape.kind
        width = len(first.shape.fields)
        if width and all(
            column.shape.kind == kind and len(column.shape.fields) == width for column in typed
        ):
            parts = zip(*(column.fields() or [column] * width for column in columns), strict=True)
            fields = list(map(cls.concat, parts))
            nulls = np.concatenate([arrow.nulls(column.array) for column in columns])
            return cls.of_fields(fields, kind, nulls if nulls.any() else None)
        pickled = [
            column if column.shape == PICKLES else cls.pickled(column.tolist())
            for column in columns
        ]
        return cls.concat(pickled)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Array | slice) -> "Objects":
        if isinstance(rows, slice):
            return Objects(self.array[rows], self.shape)
        if self.shape.fields and not self.array.null_count:
            return Objects.of_fields([field[rows] for field in self.fields()], self.shape.kind)
        return Objects(arrow.take(self.array, rows), self.shape)

    def __reduce__(self) -> tuple[object, ...]:
        trimmed = Objects(arrow.trim_buffers(self.array), self.shape)
        freezer = Freezer()  # it keeps the tokens of the shape's classes alive until the end
        shape = _require_pickle(self.shape, freezer)
        definitions = classes.definitions_for([shape, *trimmed._pickles()])
        return _arrived, (trimmed.array, bytes(shape), definitions)

    @property
    def nbytes(self) -> int:
        """A row counts for a byte at least, though Arrow needs none for None."""
        return max(self.array.nbytes, len(self))

    @property
    def has_nones(self) -> bool:
        return bool(self.array.null_count) or any(field.has_nones for field in self.fields())

    def repeated(self, count: int) -> "Objects":
        return Objects(pa.repeat(self.array[0], count), self.shape)

    def packed(self) -> "Objects":
        return self

    def fields(self) -> list["Objects"]:
        if not self.shape.fields:
            return []
        return list(map(Objects, self.array.flatten(), self.shape.fields))

    def tolist(self) -> list[object]:
        """The values, which the caller is free to change."""
        kind = self.shape.kind
        if kind is Frozen:
            return [data and frozen.load(data) for data in self.array.to_pylist()]
        if not self.shape.fields:
            return arrow.to_list(self.array)
        rows = zip(*(field.tolist() for field in self.fields()), strict=True)
        tuples = rows if kind is tuple else map(tuple.__new__, repeat(kind), rows)  # type: ignore[arg-type]
        values: list[object] = list(tuples)
        if self.array.null_count:
            for row in np.flatnonzero(arrow.nulls(self.array)).tolist():
                values[row] = None
        return values

    def items(self) -> list[object]:
        """`tolist`, but with mutable values frozen."""
        if self.shape.is_plain:
            return self.tolist()
        if self.shape.kind is not Frozen:
            return [item for item, _ in map(Freezer().seal, self.tolist())]
        return [data and Frozen(data) for data in self.array.to_pylist()]

    def _pickles(self) -> list[bytes | pa.Buffer]:
        if self.shape.kind is Frozen:
            return [self.array.buffers()[2] or b""]
        return [buffer for field in self.fields() for buffer in field._pickles()]


def _column(items: Sequence[object], kinds: set[type], may_pickle: bool) -> Objects:
    """Items that need pickles raise TypeError, unless it `may_pickle`."""
    kind, *others = kinds - {NoneType} or {NoneType}
    has_nones = NoneType in kinds
    column = None
    if not others and kind in ARROW_TYPES:
        with suppress(OverflowError, UnicodeError, pa.ArrowInvalid):
            column = _plain_column(items, kind, has_nones)
    elif not others and kind is not Unpicklable and (kind is tuple or frozen.is_record_type(kind)):
        column = _tuple_column(items, kind, has_nones, may_pickle)
    if column is not None:
        return column
    if not may_pickle:
        raise TypeError
    return Objects.pickled(items)


def _plain_column(items: Sequence[Any], kind: type, has_nones: bool) -> Objects | None:
    """None if Arrow would change a value."""
    if kind is int and not has_nones:
        return Objects(arrow.from_numpy(np.fromiter(items, np.int64, len(items))), Shape(int))
    if kind is str and not has_nones and len(items) <= FEW_STRINGS:
        return Objects(Texts.from_strings(items).to_arrow(), Shape(str))
    if kind is dt.datetime:
        zones_and_folds = set(map(attrgetter("tzinfo", "fold"), filter(None, items)))
        if zones_and_folds != {(None, 0)}:
            return None
    if kind is dt.timedelta:
        longest = max(map(abs, filter(None, items)), default=dt.timedelta())
        if longest.days > MAX_DAYS:
            return None
    return Objects(pa.array(items, ARROW_TYPES[kind]), NONES if kind is NoneType else Shape(kind))


def _tuple_column(
    items: Sequence[Any], kind: type, has_nones: bool, may_pickle: bool
) -> Objects | None:
    """None if the tuples are empty, or differ in length."""
    tuples = (item for item in items if item is not None) if has_nones else items
    width, *other_widths = set(map(len, tuples))
    if other_widths or not width:
        return None
    rows = [item or (None,) * width for item in items] if has_nones else items
    fields = []
    for number in range(width):
        values = list(map(itemgetter(number), rows))
        fields.append(_column(values, set(map(type, values)), may_pickle))
    nulls = np.array([item is None for item in items]) if has_nones else None
    return Objects.of_fields(fields, kind, nulls)


def _require_pickle(item: object, freezer: Freezer) -> Frozen:
    if type(item) is Frozen:
        return item
    frozen_item = item if type(item) is Unpicklable else freezer.freeze(item)
    if isinstance(frozen_item, Frozen):
        return frozen_item
    raise InputError(f"{frozen_item.value!r:.80} cannot be pickled: {frozen_item.reason}.")


def _arrived(array: pa.Array, shape: bytes, definitions: dict[str, bytes]) -> Objects:
    """The pickles in checkpoints call this function by its name."""
    classes.define(definitions)
    return Objects(array, pickle.loads(shape))
