"""Operations that give an iterator. They have only these forms, since no column can keep one."""

from functools import reduce

import numpy as np

from raymr.columns.lists import expand_ranges
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import take_room
from raymr.records.translate.values import (
    ITEM_BYTES,
    Guarded,
    Ints,
    Lists,
    Tuples,
    Value,
)


def zip_lists(first: Lists, *others: Lists, strict: bool = False) -> Iterators | None:
    sides = [first, *others]
    sizes = reduce(np.minimum, (side.sizes for side in sides))
    if strict and any((side.sizes != sizes).any() for side in sides):
        return None
    fields = [Lists(side.items, side.starts, side.starts + sizes).flat() for side in sides]
    return Iterators.over(Lists.from_sizes(Tuples(fields), sizes))


def number_items(lists: Lists, start: int = 0) -> Iterators | None:
    if abs(start) > Ints.LIMIT // 2:
        return None
    items = lists.flat()
    numbers = Ints(expand_ranges(np.full(len(lists), start), start + lists.sizes))
    return Iterators.over(Lists.from_sizes(Tuples([numbers, items]), lists.sizes))


def up_to(stop: Ints) -> Iterators | None:
    return from_to(Ints(np.zeros(len(stop), np.int64)), stop)


def from_to(start: Ints, stop: Ints, step: int = 1, /) -> Iterators | None:
    if not 0 < abs(step) < Ints.LIMIT:
        return None
    sizes = np.maximum(-((start.array - stop.array) // step), 0)
    take_room(ITEM_BYTES * int(sizes.sum(dtype=float)))
    numbers = Ints(start.array.repeat(sizes) + step * expand_ranges(0 * sizes, sizes))
    return Iterators.over(Lists.from_sizes(numbers, sizes), is_range=True)


def backwards(lists: Lists) -> Iterators:
    items = lists.flat()
    ends = len(items) - (np.cumsum(lists.sizes) - lists.sizes)
    return Iterators.over(Lists(items[np.arange(len(items))[::-1]], ends - lists.sizes, ends))


def iterate(value: Iterators | Lists) -> Iterators | None:
    if isinstance(value, Lists):
        return Iterators.over(value)
    return None if value.is_range else value


def advance(iterators: Iterators) -> Value | Guarded | None:
    unread = iterators.unread()
    if iterators.is_range or not len(unread.items):
        return None
    has_ended = unread.sizes == 0
    iterators.lists.starts[iterators.rows] += ~has_ended
    return Guarded(unread.items[np.where(has_ended, 0, unread.starts)], has_ended)
