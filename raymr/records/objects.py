"""Python values as a column, from which exactly those values come back.

Values of one plain type, None among them, are an Arrow array of that type, and tuples of one
length have such a column for each field. Anything else is a column of pickles.
"""

import datetime as dt
import pickle
from collections.abc import Iterator, Sequence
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
from raymr.kernels.compiled import Array
from raymr.records import classes, frozen
from raymr.records.frozen import Freezer, Frozen, Unpicklable

ARROW_TYPES = {
    NoneType: pa.null(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.large_string(),
    bytes: pa.large_binary(),
    dt.date: pa.date32(),
    dt.datetime: pa.timestamp("us"),
    dt.timedelta: pa.duration("us"),
}


class Shape(NamedTuple):
    """The values' type, or `Frozen` for pickles. A tuple type comes with its fields' shapes."""

    kind: type | None
    fields: tuple["Shape", ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether Arrow holds the values themselves, so that kernels can compare them."""
        return self.kind is not Frozen and all(field.is_plain for field in self.fields)


NONES, PICKLES = Shape(None), Shape(Frozen)


@dataclass(frozen=True)
class Objects:
    array: pa.Array
    shape: Shape

    @classmethod
    def of(
        cls, items: Sequence[Any], pickles: bool = True, kinds: set[type] | None = None
    ) -> "Objects":
        """Each item is immutable, or has been frozen. Without `pickles`, those raise TypeError."""
        kinds = kinds or set(map(type, items))
        (kind, *others), nones = kinds - {NoneType} or {NoneType}, NoneType in kinds
        if not others and kind in ARROW_TYPES:
            with suppress(OverflowError, UnicodeError, pa.ArrowInvalid):
                return _plain(items, kind, nones)
        if (
            not others
            and kind is not Unpicklable
            and (kind is tuple or frozen.is_record_type(kind))
        ):
            widths = set(map(len, (own for own in items if own is not None) if nones else items))
            if len(widths) == 1 and (width := widths.pop()):
                rows = [item or (None,) * width for item in items] if nones else items
                fields = [cls.of(list(map(itemgetter(n), rows)), pickles) for n in range(width)]
                nulls = np.array([item is None for item in items]) if nones else None
                return cls.of_fields(fields, kind, nulls)
        if not pickles:
            raise TypeError
        return cls.pickled(items)

    @classmethod
    def plain(cls, items: Sequence[Any], kinds: set[type] | None = None) -> "Objects | None":
        """None unless the items need no pickles. The caller may know their `kinds` already."""
        try:
            return cls.of(items, False, kinds)
        except TypeError:
            return None

    @classmethod
    def pickled(cls, items: Sequence[Any]) -> "Objects":
        pickles = list(map(_pickled, items, repeat(Freezer())))
        return cls(pa.array(pickles, pa.large_binary()), PICKLES)

    @classmethod
    def of_fields(
        cls, fields: Sequence["Objects"], kind: Any = tuple, nulls: Array | None = None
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
        first, *others = [own for own in columns if own.shape != NONES] or columns
        if all(own.shape == first.shape for own in others):
            arrays = [
                pa.nulls(len(c), first.array.type) if c.shape == NONES else c.array for c in columns
            ]
            return cls(pa.concat_arrays(arrays), first.shape)
        kind, width = first.shape.kind, len(first.shape.fields)
        if width and all(
            (own.shape.kind, len(own.shape.fields)) == (kind, width) for own in others
        ):
            fields = zip(*(own.fields() or [own] * width for own in columns), strict=True)
            nulls = np.concatenate([arrow.nulls(own.array) for own in columns])
            return cls.of_fields(
                list(map(cls.concat, fields)), kind, nulls if nulls.any() else None
            )
        return cls.concat([c if c.shape == PICKLES else cls.pickled(c.tolist()) for c in columns])

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Array | slice) -> "Objects":
        if isinstance(rows, slice):
            return Objects(self.array[rows], self.shape)
        if self.shape.fields and not self.array.null_count:
            return Objects.of_fields([field[rows] for field in self.fields()], self.shape.kind)
        return Objects(arrow.take(self.array, rows), self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        trimmed, freezer = Objects(arrow.trimmed(self.array), self.shape), Freezer()
        shape = _pickled(self.shape, freezer)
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
        return (
            list(map(Objects, self.array.flatten(), self.shape.fields)) if self.shape.fields else []
        )

    def tolist(self) -> list[Any]:
        """The values, which are the caller's own to change."""
        array, (kind, shapes) = self.array, self.shape
        if kind is Frozen:
            return [own and pickle.loads(own) for own in array.to_pylist()]
        if not shapes:
            return arrow.to_list(array)
        rows: Iterator[Any] = zip(*(field.tolist() for field in self.fields()), strict=True)
        values = list(rows if kind is tuple else map(tuple.__new__, repeat(kind), rows))  # type: ignore[arg-type]
        for row in np.flatnonzero(arrow.nulls(array)).tolist() if array.null_count else ():
            values[row] = None
        return values

    def items(self) -> list[Any]:
        """`tolist`, but with pickles left frozen."""
        if self.shape.kind is not Frozen:
            return self.tolist()
        return [own and Frozen(own) for own in self.array.to_pylist()]

    def _pickles(self) -> list[Any]:
        if self.shape.kind is Frozen:
            return [self.array.buffers()[2] or b""]
        return [buffer for field in self.fields() for buffer in field._pickles()]


def _plain(items: Sequence[Any], kind: type, nones: bool) -> Objects:
    if kind is int and not nones:
        return Objects(arrow.from_numpy(np.fromiter(items, np.int64, len(items))), Shape(int))
    if kind is dt.datetime and set(map(attrgetter("tzinfo", "fold"), filter(None, items))) != {
        (None, 0)
    }:
        raise pa.ArrowInvalid("Arrow would lose their zones")
    if (
        kind is dt.timedelta
        and max(map(abs, filter(None, items)), default=dt.timedelta()).days > 10**8
    ):
        raise OverflowError
    return Objects(pa.array(items, ARROW_TYPES[kind]), NONES if kind is NoneType else Shape(kind))


def _pickled(item: Any, freezer: Freezer) -> Frozen:
    item = item if type(item) in (Frozen, Unpicklable) else freezer.freeze(item)
    if type(item) is Unpicklable:
        raise InputError(f"{item.value!r:.80} cannot be pickled: {item.reason}.")
    return item


def _arrived(array: pa.Array, shape: bytes, definitions: dict[str, bytes]) -> Objects:
    classes.define(definitions)
    return Objects(array, pickle.loads(shape))
