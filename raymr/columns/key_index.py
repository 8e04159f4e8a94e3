"""Numbering the distinct keys of some rows, for a group, and finding other rows' keys, for a join.

A key of several columns becomes one integer, with a digit for each of its lanes. Such integers are
numbered through a bitmap where they lie close together, and otherwise through a `KeyTable`.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from raymr.columns.coded import Coded
from raymr.columns.column import Column
from raymr.columns.key_table import ABSENT, KeyTable
from raymr.columns.keys import Keys, hash_texts
from raymr.columns.lanes import null_lane, value_lanes
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, count_ones, kernel, prefetch

U = np.uint64
Lane = Array | Texts | Coded
# A bitmap may have this many bits, and so many more for each row.
CACHED_BITS, BITS_PER_ROW = 2**23, 64
# Numbers of rows fit 31 bits, so two of those always make one integer.
MAX_DIGIT, MAX_INTEGER = 2**31, 2**62
# A longer array of numbers is prefetched, so many rows before its use.
CACHED_NUMBERS, AHEAD = 2**17, 32


class Numbering(Protocol):
    """Gives the values that it was made from different numbers below `size`."""

    size: int

    def find(self, values: Lane) -> Array:
        """Any other value gets `ABSENT`, or a number that none of those has."""


class KeyIndex:
    """`numbers` has one below `size` for each row, and each of those numbers is in use."""

    def __init__(self, columns: Sequence[Column]) -> None:
        """The columns have no nulls."""
        self._digits = Digits(_lanes(columns))
        self._ranks, self.numbers = _ranked(self._digits.integers, self._digits.size)
        self.size = self._ranks.size

    def find(self, columns: Sequence[Column]) -> Array:
        """Each row's number, or `ABSENT`, for columns of the same types. A null is never found."""
        numbers = self._ranks.find(self._digits.find(_lanes(columns)))
        for column in columns:
            if getattr(column, "null_count", 0):
                numbers[~null_lane(column)] = ABSENT
        return numbers


def number_groups(columns: Sequence[Column]) -> tuple[Array, Array]:
    """Each row's group, and each group's first row. Groups count in the order of those rows."""
    nullable = [column for column in columns if getattr(column, "null_count", 0)]
    digits = Digits([*_lanes(columns), *map(null_lane, nullable)])
    integers, size = digits.integers, digits.size
    if size > 4 * len(integers):
        ranks, integers = _ranked(integers, size)
        size = ranks.size
    groups = np.empty(len(integers), np.int32)
    firsts = np.empty(min(size, len(integers)), np.int64)
    count = _number_by_first_row(integers, np.full(size, ABSENT, np.int32), groups, firsts)
    return groups, firsts[:count]


def _lanes(columns: Sequence[Column]) -> list[Lane]:
    lanes: list[Lane] = []
    for column in columns:
        if isinstance(column, Coded):
            lanes.append(column)
        else:
            lanes += value_lanes(column, key_order=False, brief=False)
    return lanes or [np.zeros(len(columns[0]), bool)]  # a struct may have no fields


class Digits:
    """`integers` has one below `size` for each row, and equal ones for equal keys."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        self._first, self.integers = _as_digits(lanes[0])
        self.size = self._first.size
        # For each further lane: its digit, and what made room for that, if anything had to.
        self._further: list[tuple[Numbering, Numbering | None]] = []
        for lane in lanes[1:]:
            digit, digits = _as_digits(lane)
            ranks = None
            if self.size * digit.size > MAX_INTEGER:
                ranks, self.integers = _ranked(self.integers, self.size)
                self.size = ranks.size
            self.integers = _with_digit(self.integers, digits, digit.size)
            self.size *= digit.size
            self._further.append((digit, ranks))

    def find(self, lanes: Sequence[Lane]) -> Array:
        integers = self._first.find(lanes[0])
        for lane, (digit, ranks) in zip(lanes[1:], self._further, strict=True):
            if ranks:
                integers = ranks.find(integers)
            integers = _with_digit(integers, digit.find(lane), digit.size)
        return integers


def _with_digit(integers: Array, digits: Array, base: int) -> Array:
    longer = np.empty(len(digits), np.int64)
    _append_digit(integers.astype(np.int64, copy=False), digits, base, longer)
    return longer


def _as_digits(lane: Lane) -> tuple[Numbering, Array]:
    if isinstance(lane, np.ndarray) and len(lane):
        least, most = int(lane.min()), int(lane.max())
        if most - least < MAX_DIGIT:
            offsets = Offsets(least, most - least + 1)
            return offsets, offsets.find(lane)
    hashed = Hashed()
    return hashed, hashed.add(lane)


def _ranked(integers: Array, size: int) -> tuple[Numbering, Array]:
    """A numbering without gaps."""
    if size <= CACHED_BITS + BITS_PER_ROW * len(integers):
        bitmap = Bitmap(integers, size)
        return bitmap, bitmap.find(integers)
    hashed = Hashed(len(integers))
    return hashed, hashed.add(integers)


class Offsets:
    def __init__(self, least: int, size: int) -> None:
        self._least = least
        self.size = size

    def find(self, values: Lane) -> Array:
        assert isinstance(values, np.ndarray)
        offsets = np.empty(len(values), np.int32)
        _subtract(values, self._least, self.size, offsets)
        return offsets


class Bitmap:
    """An integer's number is how many smaller ones there are."""

    def __init__(self, integers: Array, size: int) -> None:
        self._words = np.zeros(size // 64 + 1, U)
        _set_bits(integers, self._words)
        counts = np.bitwise_count(self._words)
        self._before = np.cumsum(counts, dtype=np.int32) - counts
        self.size = int(self._before[-1] + counts[-1])

    def find(self, values: Lane) -> Array:
        assert isinstance(values, np.ndarray)
        numbers = np.empty(len(values), np.int32)
        _count_bits_before(values, self._words, self._before, numbers)
        return numbers


class Hashed:
    def __init__(self, expected: int = 0) -> None:
        self._table = KeyTable(expected)
        self.size = 0

    def add(self, values: Lane) -> Array:
        numbers = self._table.add(self._keys(values))
        self.size = len(self._table)
        return values.spread(numbers) if isinstance(values, Coded) else numbers

    def find(self, values: Lane) -> Array:
        numbers = self._table.find(self._keys(values))
        return values.spread(numbers) if isinstance(values, Coded) else numbers

    @staticmethod
    def _keys(values: Lane) -> Keys:
        if isinstance(values, np.ndarray):
            return Keys(values)
        texts = Texts.of_bytes(values.values) if isinstance(values, Coded) else values
        hashes = np.zeros(len(texts), np.int64)
        hash_texts(*texts.spans, hashes)
        return Keys(hashes, texts)


@kernel
def _subtract(values: Array, least: int, size: int, offsets: Out) -> None:
    for row in range(len(values)):
        offset = U(np.int64(values[row])) - U(least)
        offsets[row] = np.int32(offset) if offset < U(size) else ABSENT


@kernel
def _append_digit(integers: Array, digits: Array, base: int, longer: Out) -> None:
    for row in range(len(digits)):
        is_known = (integers[row] | digits[row]) >= 0
        longer[row] = integers[row] * base + digits[row] if is_known else ABSENT


@kernel
def _set_bits(integers: Array, words: Out) -> None:
    for row in range(len(integers)):
        integer = U(integers[row])
        words[integer >> U(6)] |= U(1) << (integer & U(63))


@kernel
def _count_bits_before(integers: Array, words: Array, before: Array, numbers: Out) -> None:
    """The last bit of all is never set, and stands for `ABSENT`."""
    last = U(64 * len(words) - 1)
    for row in range(len(integers)):
        integer = min(U(np.int64(integers[row])), last)
        word, bit = words[integer >> U(6)], U(1) << (integer & U(63))
        if word & bit:
            numbers[row] = before[integer >> U(6)] + count_ones(word & (bit - U(1)))
        else:
            numbers[row] = ABSENT


@kernel
def _number_by_first_row(integers: Array, known: Out, groups: Out, firsts: Out) -> int:
    count = 0
    for row in range(len(integers)):
        if len(known) > CACHED_NUMBERS:
            prefetch(known, integers[min(row + AHEAD, len(integers) - 1)])
        integer = U(integers[row])
        if known[integer] == ABSENT:
            known[integer], firsts[count] = count, row
            count += 1
        groups[row] = known[integer]
    return count
