"""Key order: whole numbers by value, then other text by code point, which is UTF-8's byte order."""

from typing import Any

import numpy as np

from raymr.columns.keys import Keys
from raymr.engine.compiled import Array, Out, helper, kernel, load_word, swap_bytes

U = np.uint64


def argsort_keys(keys: Keys) -> Array:
    """Stable."""
    if not len(keys.texts):
        return np.argsort(keys.words, kind="stable")
    parts = _parts(keys)
    orders, prefixes = np.empty((2, len(keys)), np.int64), np.empty((2, len(keys)), np.uint64)
    orders[0] = np.arange(len(keys))
    _prefixes(parts, _shared_length(parts), prefixes[0])
    return orders[_merge_sort(parts, prefixes, orders)]


def search_keys(bounds: Keys, keys: Keys) -> Array:
    """For each key, how many of the sorted `bounds` come before it or equal it."""
    own, other = _parts(keys), _parts(bounds)
    own_prefixes, other_prefixes = np.empty(len(keys), np.uint64), np.empty(len(bounds), np.uint64)
    _prefixes(own, 0, own_prefixes)
    _prefixes(other, 0, other_prefixes)
    places = np.empty(len(keys), np.int32)
    _search(own, own_prefixes, other, other_prefixes, places)
    return places


def search_numbers(bounds: Array, numbers: Array) -> Array:
    """The same for integers, without the branches that slow `np.searchsorted` down."""
    padded = np.full(1 << len(bounds).bit_length(), np.iinfo(np.int64).max)
    padded[: len(bounds)] = bounds
    places = np.zeros(len(numbers), np.int32)
    _search_numbers(padded, numbers, places)
    return np.minimum(places, len(bounds), out=places)


def _parts(keys: Keys) -> tuple[Array, ...]:
    texts = keys.every_text()
    return keys.words.astype(np.int64, copy=False), texts.data, texts.starts, texts.ends


@helper
def _eight_bytes(data: Array, at: int, end: int) -> np.uint64:
    """Up to eight bytes as a number that compares as they do."""
    missing = U(8 * max(0, 8 - (end - at)))
    return swap_bytes(load_word(data, at)) >> missing << missing if at < end else U(0)


@helper
def _before(keys: Any, row: int, others: Any, other: int) -> Any:
    words, data, starts, ends = keys
    other_words, other_data, other_starts, other_ends = others
    at, end, other_at, other_end = starts[row], ends[row], other_starts[other], other_ends[other]
    if at == end and other_at == other_end:
        return words[row] < other_words[other]
    while at < end and other_at < other_end:
        own, theirs = _eight_bytes(data, at, end), _eight_bytes(other_data, other_at, other_end)
        if own != theirs:
            return own < theirs
        at, other_at = at + 8, other_at + 8
    return end - at < other_end - other_at


@kernel
def _shared_length(keys: Any) -> int:
    """How many leading bytes all keys share. They say nothing about the order."""
    _, data, starts, ends = keys
    length = ends[0] - starts[0]
    for row in range(1, len(starts)):
        limit, length = min(length, ends[row] - starts[row]), 0
        while length < limit and data[starts[row] + length] == data[starts[0] + length]:
            length += 1
    return length


@kernel
def _prefixes(keys: Any, skip: int, prefixes: Out) -> None:
    """A word for each key that settles most comparisons without its text."""
    words, data, starts, ends = keys
    top = U(1 << 63)
    for row in range(len(words)):
        if starts[row] == ends[row]:
            prefixes[row] = (U(words[row]) ^ top) >> U(1)
        else:
            prefixes[row] = top | _eight_bytes(data, starts[row] + skip, ends[row]) >> U(1)


@kernel
def _merge_sort(keys: Any, prefixes: Out, orders: Out) -> int:
    """Merge back and forth between the arrays' two rows. Returns the one that ends up sorted."""
    count, side, width = orders.shape[1], 0, 1
    while width < count:
        prefix, order = prefixes[side], orders[side]
        new_prefix, new_order = prefixes[1 - side], orders[1 - side]
        for first in range(0, count, 2 * width):
            middle, last = min(first + width, count), min(first + 2 * width, count)
            left, right = first, middle
            for at in range(first, last):
                if left == middle or right == last:
                    from_right = left == middle
                elif prefix[left] == prefix[right]:
                    from_right = _before(keys, order[right], keys, order[left])
                else:
                    from_right = prefix[right] < prefix[left]
                taken = U(right if from_right else left)
                new_prefix[at], new_order[at] = prefix[taken], order[taken]
                left, right = left + 1 - from_right, right + from_right
        side, width = 1 - side, 2 * width
    return side


@kernel
def _search(keys: Any, prefixes: Array, bounds: Any, bound_prefixes: Array, places: Out) -> None:
    count = len(bound_prefixes)
    for row in range(len(prefixes)):
        low, size = 0, count
        while size > 1:
            half = size >> 1
            low += half * (bound_prefixes[U(low + half - 1)] < prefixes[row])
            size -= half
        low += count and bound_prefixes[low] < prefixes[row]
        high = count if low < count and bound_prefixes[low] == prefixes[row] else low
        while low < high:
            middle = (low + high) >> 1
            if bound_prefixes[middle] > prefixes[row] or _before(keys, row, bounds, middle):
                high = middle
            else:
                low = middle + 1
        places[row] = low


@kernel
def _search_numbers(bounds: Array, numbers: Array, places: Out) -> None:
    step = len(bounds) >> 1
    while step:
        for row in range(len(numbers)):
            places[row] += step * (bounds[U(places[row] + step - 1)] <= numbers[row])
        step >>= 1
