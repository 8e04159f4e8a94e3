"""Sorting and searching byte strings. UTF-8's byte order is the order of its code points."""

import numpy as np

from raymr.columns.texts import Spans, Texts
from raymr.kernels.compiled import Array, Out, helper, kernel, load_word, swap_bytes

U = np.uint64


def argsort_texts(texts: Texts) -> Array:
    """Stable. numpy sorts by the leading bits, and a merge sort settles the rows that tie there."""
    count = len(texts)
    spans = texts.spans
    orders = np.empty((2, count), np.int64)
    prefixes = np.empty((2, count), U)
    orders[0] = np.arange(count)
    if count > 1:
        _distinctive_prefixes(spans, orders[0], prefixes[0])
        places = U((1 << count.bit_length()) - 1)
        words = prefixes[0] & ~places | orders[0].view(U)
        words.sort()
        orders[0] = words & places
        _settle_ties(spans, words | places, prefixes, orders)
    return orders[0]


def search_texts(bounds: Texts, texts: Texts, after_equals: bool) -> Array:
    """For each text, how many of the sorted `bounds` come before it, or also equal it."""
    prefixes = np.empty(len(bounds), U)
    places = np.empty(len(texts), np.int32)
    _search(texts.spans, bounds.spans, after_equals, prefixes, places)
    return places


@helper
def _eight_bytes(data: Array, at: int, end: int) -> np.uint64:
    """Up to eight bytes as a number that compares as they do."""
    missing = U(8 * max(0, 8 - (end - at)))
    return swap_bytes(load_word(data, at)) >> missing << missing if at < end else U(0)


@helper
def _before(texts: Spans, row: int, others: Spans, other: int) -> bool:
    data, starts, ends = texts
    other_data, other_starts, other_ends = others
    at, end, other_at, other_end = starts[row], ends[row], other_starts[other], other_ends[other]
    while at < end and other_at < other_end:
        word = _eight_bytes(data, at, end)
        other_word = _eight_bytes(other_data, other_at, other_end)
        if word != other_word:
            return bool(word < other_word)
        at, other_at = at + 8, other_at + 8
    return end - at < other_end - other_at


@helper
def _fill_prefixes(texts: Spans, rows: Array, prefixes: Array) -> bool:
    """Each text's next eight bytes after those that all share. Returns whether any has more."""
    data, starts, ends = texts
    first, longest = starts[rows[0]], 0
    shared = ends[rows[0]] - first
    for row in rows:
        start, length = starts[row], ends[row] - starts[row]
        limit, shared, longest = min(shared, length), 0, max(longest, length)
        while shared + 8 <= limit and load_word(data, start + shared) == load_word(
            data, first + shared
        ):
            shared += 8
        while shared < limit and data[start + shared] == data[first + shared]:
            shared += 1
    for at in range(len(rows)):
        prefixes[at] = _eight_bytes(data, starts[rows[at]] + shared, ends[rows[at]])
    return longest > shared


@helper
def _merge_sort(texts: Spans, prefixes: Array, orders: Array, low: int, high: int) -> None:
    """Merge back and forth between the arrays' two rows, and end in the first."""
    side, width = 0, 1
    while width < high - low or side:
        prefix, order = prefixes[side], orders[side]
        new_prefix, new_order = prefixes[1 - side], orders[1 - side]
        for first in range(low, high, 2 * width):
            middle, last = min(first + width, high), min(first + 2 * width, high)
            left, right = first, middle
            for at in range(first, last):
                if left == middle or right == last:
                    from_right = left == middle
                elif prefix[left] == prefix[right]:
                    from_right = _before(texts, order[right], texts, order[left])
                else:
                    from_right = prefix[right] < prefix[left]
                taken = U(right if from_right else left)
                new_prefix[at], new_order[at] = prefix[taken], order[taken]
                left, right = left + 1 - from_right, right + from_right
        side, width = 1 - side, 2 * width


@kernel
def _distinctive_prefixes(texts: Spans, rows: Array, prefixes: Out) -> None:
    _fill_prefixes(texts, rows, prefixes)


@kernel
def _settle_ties(texts: Spans, leads: Array, prefixes: Out, orders: Out) -> None:
    low = 0
    for high in range(1, len(leads) + 1):
        if high == len(leads) or leads[high] != leads[low]:
            if high - low > 1 and _fill_prefixes(texts, orders[0][low:high], prefixes[0][low:high]):
                _merge_sort(texts, prefixes, orders, low, high)
            low = high


@kernel
def _search(texts: Spans, bounds: Spans, after_equals: bool, prefixes: Out, places: Out) -> None:
    count = len(prefixes)
    for bound in range(count):
        prefixes[bound] = _eight_bytes(bounds[0], bounds[1][bound], bounds[2][bound])
    for row in range(len(places)):
        prefix, low, size = _eight_bytes(texts[0], texts[1][row], texts[2][row]), 0, count
        while size > 1:
            half = size >> 1
            low += half * (prefixes[U(low + half - 1)] < prefix)
            size -= half
        low += count and prefixes[low] < prefix
        high = count if low < count and prefixes[low] == prefix else low
        while low < high:
            middle = (low + high) >> 1
            if prefixes[middle] > prefix or (
                _before(texts, row, bounds, middle)
                if after_equals
                else not _before(bounds, middle, texts, row)
            ):
                high = middle
            else:
                low = middle + 1
        places[row] = low
