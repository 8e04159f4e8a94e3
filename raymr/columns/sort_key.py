"""The one sort key: an order of a batch's rows, by columns of any type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.lanes import Lane, as_bytes, null_lane, value_lanes
from raymr.columns.radix import sort_integers
from raymr.columns.text_order import argsort_texts, search_texts
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, kernel


@dataclass(frozen=True)
class SortColumn:
    """Text is in code point order, or in key order: whole numbers by value, then other text."""

    name: str
    descending: bool = False
    nulls_last: bool = False
    key_order: bool = False

    def __str__(self) -> str:
        text = f"{self.name} in key order" if self.key_order else self.name
        return f"{text} descending" if self.descending else text

    def lanes(self, batch: Batch, brief: bool = True) -> list[Lane]:
        """The lanes that order the batch's rows by this column.

        With `brief`, a batch without nulls has no null lane, so its keys cannot be compared with
        another batch's.
        """
        column = batch.columns[self.name]
        lanes = [
            Lane(values, self.descending) for values in value_lanes(column, self.key_order, brief)
        ]
        if brief and not getattr(column, "null_count", 0):
            return lanes
        return [Lane(null_lane(column), self.nulls_last), *lanes]


def in_key_order(name: str) -> SortColumn:
    return SortColumn(name, key_order=True)


def descending(name: str) -> SortColumn:
    return SortColumn(name, descending=True)


@dataclass(frozen=True)
class SortKey:
    """Every sort by it is stable. NaN counts as the largest."""

    columns: tuple[SortColumn, ...]

    def __str__(self) -> str:
        return ", ".join(map(str, self.columns))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def renamed(self, new_names: Mapping[str, str]) -> "SortKey":
        """As many leading columns as have a new name."""
        known = takewhile(lambda column: column.name in new_names, self.columns)
        return SortKey(tuple(replace(column, name=new_names[column.name]) for column in known))

    def sort(self, batch: Batch) -> Batch:
        return batch.take(self.argsort(batch))

    def keys_of(self, chunk: Batch) -> Batch:
        return chunk.pick(self.names)

    def argsort(self, chunk: Batch) -> Array:
        lanes = self._lanes(chunk)
        if (order := _argsort_packed(lanes)) is not None:
            return order
        return argsort_texts(_plain_text(lanes) or as_bytes(lanes))

    def search(self, bounds: Batch, chunk: Batch, after_equals: bool = True) -> Array:
        if len(self.columns) == 1:
            cuts, lanes = self._lanes(bounds), self._lanes(chunk)
            cut_texts, texts = _plain_text(cuts), _plain_text(lanes)
            if cut_texts and texts:
                return search_texts(cut_texts, texts, after_equals)
            if _is_one_number(cuts) and _is_one_number(lanes):
                return search_numbers(_ascending(*cuts), _ascending(*lanes), after_equals)
        return search_texts(self.as_bytes(bounds), self.as_bytes(chunk), after_equals)

    def before(self, bound: Batch, chunk: Batch) -> Batch:
        """The rows that come before the one row of `bound`.

        Leading columns of numbers settle most rows cheaply. Only those that tie there are searched.
        """
        tied = np.ones(len(chunk), bool)
        kept = np.zeros(len(chunk), bool)
        for column in self.columns:
            limit, lanes = column.lanes(bound), column.lanes(chunk)
            if not (_is_one_number(limit) and _is_one_number(lanes)):
                break
            values = _numbers(*lanes)
            (value,) = _numbers(*limit)
            kept |= tied & (values > value if column.descending else values < value)
            tied &= values == value
            if not tied.any():
                break
        rows = np.flatnonzero(tied)
        if len(rows):
            kept[rows] = self.search(bound, self.keys_of(chunk).take(rows)) == 0
        return chunk.take(np.flatnonzero(kept))

    def as_bytes(self, batch: Batch) -> Texts:
        """A byte string for each row. They compare as the rows do, with another batch's too."""
        return as_bytes(self._lanes(batch, brief=False))

    def _lanes(self, batch: Batch, brief: bool = True) -> list[Lane]:
        return [lane for column in self.columns for lane in column.lanes(batch, brief)]


def by(*columns: str | SortColumn) -> SortKey:
    return SortKey(
        tuple(SortColumn(column) if isinstance(column, str) else column for column in columns)
    )


def search_numbers(bounds: Array, numbers: Array, after_equals: bool = True) -> Array:
    """`np.searchsorted` for integers, without the branches that slow it down."""
    if not after_equals:
        return len(bounds) - search_numbers(
            ~bounds[::-1].astype(np.int64), ~numbers.astype(np.int64)
        )
    padded = np.full(1 << len(bounds).bit_length(), np.iinfo(np.int64).max)
    padded[: len(bounds)] = bounds
    places = np.zeros(len(numbers), np.int32)
    _search_numbers(padded, numbers, places)
    return np.minimum(places, len(bounds), out=places)


def _plain_text(lanes: list[Lane]) -> Texts | None:
    values, descends = lanes[0]
    return values if len(lanes) == 1 and isinstance(values, Texts) and not descends else None


def _is_one_number(lanes: list[Lane]) -> bool:
    return len(lanes) == 1 and isinstance(lanes[0].values, np.ndarray)


def _numbers(lane: Lane) -> Array:
    assert isinstance(lane.values, np.ndarray)
    return lane.values if lane.values.dtype.kind == "i" else lane.values.astype(np.int64)


def _ascending(lane: Lane) -> Array:
    return ~_numbers(lane) if lane.descending else _numbers(lane)


def _argsort_packed(lanes: Sequence[Lane]) -> Array | None:
    """Sort words that hold a row's integers and its place. That is several times faster.

    Lanes that do not fit one word take a stable sort for each word, from the last lane on.
    """
    places = np.arange(len(lanes[0].values))
    if not len(places):
        return places
    if any(isinstance(lane.values, Texts) for lane in lanes):
        return None
    place_bits = len(places).bit_length()
    packed = _pack_lanes(lanes, place_bits)
    if not packed:
        return None
    order = places
    for words in packed:
        words = words if order is places else words.take(order)
        words |= places
        if not (words[1:] > words[:-1]).all():
            ranked = sort_integers(words, place_bits) & (1 << place_bits) - 1
            order = ranked if order is places else order.take(ranked)
    return order


def _pack_lanes(lanes: Sequence[Lane], free_bits: int) -> list[Array]:
    """Columns of words whose lowest bits are free, with the least significant column first.

    The list is empty if a lane is too wide to share a word with those bits.
    """
    packed: list[Array] = []
    used = 64
    for column in map(_ascending, reversed(lanes)):
        least = int(column.min())
        width = (int(column.max()) - least).bit_length()
        if free_bits + width > 63:
            return []
        if used + width > 63:
            packed.append(np.zeros(len(column), np.int64))
            used = free_bits
        packed[-1] |= (column.astype(np.int64) - least) << used
        used += width
    return packed


@kernel
def _search_numbers(bounds: Array, numbers: Array, places: Out) -> None:
    step = len(bounds) >> 1
    while step:
        for row in range(len(numbers)):
            places[row] += step * (bounds[np.uint64(places[row] + step - 1)] <= numbers[row])
        step >>= 1
