"""Lists of any length in each row, and sets of their items."""

from collections.abc import Callable

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.column import Column
from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.row_keys import row_keys
from raymr.columns.sort_key import SortColumn, by
from raymr.engine.shuffle.partitioners import group_rows
from raymr.kernels.compiled import Array, Out, kernel
from raymr.records.translate.merging import gather
from raymr.records.translate.values import (
    Bools,
    Floats,
    Guarded,
    Ints,
    Lists,
    Numbers,
    Piece,
    Sets,
    Strs,
    Tuples,
    Value,
)

Bound = Ints | None


def position_of(starts: Array, ends: Array, index: Ints) -> tuple[Array, Array]:
    """Where each index points, and whether that is outside its span. Then it points at 0."""
    at = index.array + np.where(index.array < 0, ends, starts)
    is_outside = (at < starts) | (at >= ends)
    at[is_outside] = 0
    return at, is_outside


def slice_bounds(starts: Array, ends: Array, start: Bound, stop: Bound) -> tuple[Array, Array]:
    def clipped(bound: Ints) -> Array:
        return (bound.array + np.where(bound.array < 0, ends, starts)).clip(starts, ends)

    first = starts if start is None else clipped(start)
    return first, ends if stop is None else np.maximum(first, clipped(stop))


def item_at(lists: Lists, index: Ints) -> Guarded | None:
    at, is_outside = position_of(lists.starts, lists.ends, index)
    return Guarded(lists.items[at], is_outside) if len(lists.items) else None


def sublist(lists: Lists, start: Bound, stop: Bound, step: None) -> Lists:
    return Lists(lists.items, *slice_bounds(lists.starts, lists.ends, start, stop))


def length(lists: Lists) -> Ints:
    return Ints(lists.sizes)


def is_filled(value: Lists | Sets) -> Bools:
    return Bools((value if isinstance(value, Lists) else value.lists).sizes > 0)


def copy(lists: Lists) -> Lists:
    return lists


def concatenate(left: Lists, right: Lists) -> Lists:
    return gather(len(left), [Piece(side.owners(), side.flat()) for side in (left, right)])


def _count_true(lists: Lists) -> Array | None:
    if not isinstance(lists.items, Numbers):
        return None
    before = np.append(0, np.cumsum(lists.items.array != 0))
    return before[lists.ends] - before[lists.starts]


def any_true(lists: Lists) -> Bools | None:
    counts = _count_true(lists)
    return None if counts is None else Bools(counts > 0)


def all_true(lists: Lists) -> Bools | None:
    counts = _count_true(lists)
    return None if counts is None else Bools(counts == lists.sizes)


def total(lists: Lists) -> Guarded | None:
    """`sum` of floats is left to CPython, whose releases round it in different ways."""
    if isinstance(lists.items, Bools):
        lists = Lists(Ints(lists.items.array.astype(np.int64)), lists.starts, lists.ends)
    return add_in_order(lists) if isinstance(lists.items, Ints) else None


def add_in_order(lists: Lists) -> Guarded:
    """Each list's first number plus the second, and so on."""
    items = lists.items
    assert isinstance(items, Ints | Floats)
    totals = np.zeros(len(lists), items.array.dtype)
    is_large = np.zeros(len(lists), bool)
    _add_in_order(items.array, lists.starts, lists.ends, totals, is_large)
    return Floats.guarded(totals) if isinstance(items, Floats) else Ints.guarded(totals, is_large)


def extreme(is_max: bool) -> Callable[[Lists], Guarded | None]:
    def form(lists: Lists) -> Guarded | None:
        if not isinstance(lists.items, Numbers) or not len(lists.items):
            return None
        places = np.zeros(len(lists), np.int64)
        _find_extremes(lists.items.array, lists.starts, lists.ends, is_max, places)
        return Guarded(lists.items[places], lists.sizes == 0)

    return form


def _can_be_keys(items: Value) -> bool:
    """Whether columns compare as the items do. Floats do not, since -0.0 equals 0.0."""
    if isinstance(items, Tuples):
        return all(map(_can_be_keys, items.fields))
    return isinstance(items, Ints | Strs)


def _key_columns(items: Value) -> list[Column]:
    if isinstance(items, Tuples):
        return [column for field in items.fields for column in _key_columns(field)]
    assert isinstance(items, Ints | Strs)
    return [items.array if isinstance(items, Ints) else items.for_copying()]


def _as_batch(columns: list[Column]) -> Batch:
    return Batch(**{str(number): column for number, column in enumerate(columns)})


def in_order(lists: Lists, *, reverse: bool = False) -> Lists | None:
    items = lists.flat()
    if not (len(items) and _can_be_keys(items)):
        return None
    keys = _as_batch(_key_columns(items))
    order = by(*(SortColumn(name, reverse) for name in keys.names)).argsort(keys)
    by_owner, _ = group_rows(lists.owners()[order], len(lists))
    return Lists.from_sizes(items[order[by_owner]], lists.sizes)


def to_set(lists: Lists) -> Sets | None:
    return Sets(lists) if _can_be_keys(lists.items) else None


def _distinct(sets: Sets) -> Lists:
    items, owners = sets.lists.flat(), sets.lists.owners()
    if not len(items):
        return sets.lists
    keys = _as_batch([owners, *_key_columns(items)])
    firsts = first_rows(KeyTable().add(row_keys(keys, keys.names)))
    return Lists.from_sizes(items[firsts], np.bincount(owners[firsts], minlength=len(sets)))


def set_length(sets: Sets) -> Ints:
    return Ints(_distinct(sets).sizes)


def set_in_order(sets: Sets, *, reverse: bool = False) -> Lists | None:
    return in_order(_distinct(sets), reverse=reverse)


@kernel
def _add_in_order(numbers: Array, starts: Array, ends: Array, totals: Out, is_large: Out) -> None:
    """An integer cannot wrap before its total has been seen to be large."""
    for row in range(len(starts)):
        if starts[row] < ends[row]:
            total, large = numbers[starts[row]], False
            for at in range(starts[row] + 1, ends[row]):
                total += numbers[np.uint64(at)]
                large |= abs(total) >= 2**62
            totals[row], is_large[row] = total, large


@kernel
def _find_extremes(numbers: Array, starts: Array, ends: Array, is_max: bool, places: Out) -> None:
    for row in range(len(starts)):
        if starts[row] < ends[row]:
            best = starts[row]
            for at in range(best + 1, ends[row]):
                if numbers[at] > numbers[best] if is_max else numbers[at] < numbers[best]:
                    best = at
            places[row] = best
