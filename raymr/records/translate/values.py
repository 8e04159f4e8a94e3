"""What a variable holds for each of some rows. `tolist` gives exactly those Python values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.lists import expand_ranges
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array
from raymr.records.frozen import TEXT_BYTES
from raymr.records.translate.limits import effort, take_room

Rows = Array | slice
# An item's number and its owner's, and the span of a text, take this much.
ITEM_BYTES = 32


class Value:
    @property
    def kind(self) -> type | None:
        """The Python type of every row. It is None if they differ, or if that is unknown."""
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, rows: Rows) -> "Value":
        """A slice, or the rows with these numbers."""
        raise NotImplementedError

    def tolist(self) -> list[Any]:
        raise NotImplementedError

    def is_like(self, other: "Value") -> bool:
        """Whether the two fit into one column of this class."""
        return type(other) is type(self) and other.kind is self.kind

    def followed_by(self, others: list[Any]) -> "Value | None":
        """The others are like it. `merging.py` joins the columns that hold other columns."""
        return None


class Guarded(NamedTuple):
    """The rows of the mask `unsure` hold nothing of use, and need CPython's answer."""

    value: Value
    unsure: Array


class Piece(NamedTuple):
    """A value for each of some rows."""

    rows: Array
    value: Value


@dataclass(frozen=True, eq=False)
class Constant(Value):
    value: Any
    count: int

    @property
    def kind(self) -> type:
        return type(self.value)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: Rows) -> "Constant":
        chosen = range(self.count)[rows] if isinstance(rows, slice) else rows
        return Constant(self.value, len(chosen))

    def tolist(self) -> list[Any]:
        return [self.value] * self.count


@dataclass(frozen=True, eq=False)
class ArrayValue(Value):
    array: Array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.array[rows] if isinstance(rows, slice) else self.array.take(rows))

    def tolist(self) -> list[Any]:
        return self.array.tolist()

    def followed_by(self, others: list[Any]) -> Self:
        return type(self)(np.concatenate([part.array for part in [self, *others]]))


class Numbers(ArrayValue):
    def tolist(self) -> list[Any]:
        effort().boxed += len(self)
        return self.array.tolist()

    def to_arrow(self) -> pa.Array:
        return arrow.from_numpy(self.array)


class Bools(Numbers):
    kind: ClassVar = bool


class Ints(Numbers):
    """They are smaller than `LIMIT`, so a sum of two does not wrap."""

    kind: ClassVar = int
    LIMIT = 2**62

    @classmethod
    def guarded(cls, array: Array, unsure: Array | bool = False) -> Guarded:
        return Guarded(cls(array), unsure | (array >= cls.LIMIT) | (array <= -cls.LIMIT))


class Floats(Numbers):
    """None is NaN. Python's containers compare those by identity, which only `Boxed` keeps."""

    kind: ClassVar = float

    @classmethod
    def guarded(cls, array: Array, unsure: Array | bool = False) -> Guarded:
        return Guarded(cls(array), unsure | np.isnan(array))


class Boxed(ArrayValue):
    """Python objects. They are of built-in types, so working on them runs no user's code."""

    @classmethod
    def of(cls, items: Iterable[object], count: int = -1) -> "Boxed":
        return cls(np.fromiter(items, object, count))

    @cached_property
    def kinds(self) -> set[type]:
        return set(map(type, self.array))

    @property
    def kind(self) -> type | None:
        return next(iter(self.kinds)) if len(self.kinds) == 1 else None


@dataclass(frozen=True, eq=False)
class Strs(Value):
    texts: Texts
    kind: ClassVar = str

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Rows) -> "Strs":
        return Strs(self.texts[rows])

    def tolist(self) -> list[Any]:
        effort().boxed += len(self)
        take_room(TEXT_BYTES * len(self))
        return self.for_copying().tolist()

    def to_arrow(self) -> pa.Array:
        return self.for_copying().to_arrow()

    def for_copying(self) -> Texts:
        """The texts, if there is room for a copy. Many rows may refer to the same long one."""
        take_room(self.texts.text_bytes)
        return self.texts

    def between(self, starts: Array, ends: Array) -> "Strs":
        """Other spans of the same buffer."""
        return Strs(Texts(self.texts.data, starts, ends))

    def followed_by(self, others: list[Any]) -> "Strs":
        parts = [self, *others]
        if any(other.texts.data is not self.texts.data for other in others):
            return Strs(Texts.concat([part.for_copying() for part in parts]))
        starts = np.concatenate([part.texts.starts for part in parts])
        return self.between(starts, np.concatenate([part.texts.ends for part in parts]))


@dataclass(frozen=True, eq=False)
class Tuples(Value):
    """Tuples of one length, which is not zero. They may be named tuples or a table's rows."""

    fields: Sequence[Value]
    cls: type = tuple

    @property
    def kind(self) -> type:
        return self.cls

    def __len__(self) -> int:
        return len(self.fields[0])

    def __getitem__(self, rows: Rows) -> "Tuples":
        return replace(self, fields=[field[rows] for field in self.fields])

    def tolist(self) -> list[Any]:
        rows = zip(*(field.tolist() for field in self.fields), strict=True)
        return list(rows if self.cls is tuple else map(tuple.__new__, repeat(self.cls), rows))

    def is_like(self, other: Value) -> bool:
        if not isinstance(other, Tuples):
            return False
        return other.cls is self.cls and len(other.fields) == len(self.fields)


@dataclass(frozen=True, eq=False)
class Dicts(Value):
    """Dicts that all have the same keys, in the same order."""

    keys: tuple[str, ...]
    values: Tuples
    kind: ClassVar = dict

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Rows) -> "Dicts":
        return Dicts(self.keys, self.values[rows])

    def tolist(self) -> list[Any]:
        return list(map(dict, map(zip, repeat(self.keys), self.values.tolist())))

    def is_like(self, other: Value) -> bool:
        return isinstance(other, Dicts) and other.keys == self.keys


@dataclass(frozen=True, eq=False)
class Lists(Value):
    """Row i is `items[starts[i] : ends[i]]`, so selecting rows moves no item."""

    items: Value
    starts: Array
    ends: Array
    kind: ClassVar = list

    @classmethod
    def from_offsets(cls, items: Value, offsets: Array) -> "Lists":
        return cls(items, offsets[:-1], offsets[1:])

    @classmethod
    def from_sizes(cls, items: Value, sizes: Array) -> "Lists":
        ends = np.cumsum(sizes, dtype=np.int64)
        return cls(items, ends - sizes, ends)

    @classmethod
    def empty(cls, count: int) -> "Lists":
        return cls.from_sizes(Boxed.of([]), np.zeros(count, np.int64))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Rows) -> "Lists":
        return Lists(self.items, self.starts[rows], self.ends[rows])

    @cached_property
    def sizes(self) -> Array:
        return self.ends - self.starts

    def flat(self) -> Value:
        """The items of each list in turn."""
        if len(self) and np.array_equal(self.starts[1:], self.ends[:-1]):
            return self.items[self.starts.item(0) : self.ends.item(-1)]
        take_room(ITEM_BYTES * int(self.sizes.sum()))
        return self.items[expand_ranges(self.starts, self.ends)]

    def owners(self) -> Array:
        """The row of each item of `flat`."""
        return np.arange(len(self)).repeat(self.sizes)

    def tolist(self) -> list[Any]:
        items = self.flat().tolist()
        ends = np.cumsum(self.sizes).tolist()
        return [items[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@dataclass(frozen=True, eq=False)
class Sets(Value):
    """The set of each list. Only a real set knows its order, so iterating makes one."""

    lists: Lists
    kind: ClassVar = set

    def __len__(self) -> int:
        return len(self.lists)

    def __getitem__(self, rows: Rows) -> "Sets":
        return Sets(self.lists[rows])

    def tolist(self) -> list[Any]:
        return list(map(set, self.lists.tolist()))


@dataclass(frozen=True, eq=False)
class Nullable(Value):
    """None in some rows but not in all. `value` is never None, and holds anything in those.

    A selection that has no None, or nothing else, is of another class.
    """

    value: Value
    missing: Array
    kind: ClassVar = None

    @staticmethod
    def of(value: Value, missing: Array) -> Value:
        count = np.count_nonzero(missing)
        if not count:
            return value
        return Constant(None, len(missing)) if count == len(missing) else Nullable(value, missing)

    def __len__(self) -> int:
        return len(self.missing)

    def __getitem__(self, rows: Rows) -> Value:
        return Nullable.of(self.value[rows], self.missing[rows])

    def tolist(self) -> list[Any]:
        present = np.flatnonzero(~self.missing)
        items = np.full(len(self), None)
        items[present] = Boxed.of(self.value[present].tolist()).array
        return items.tolist()
