"""Counting keys exactly.

Texts go into a hash table. Numbers are sorted instead, or tallied in an array if their range is
small: either is several times faster than a table that has outgrown the CPU's cache.
"""

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.keys import Keys
from raymr.columns.radix import sort_integers
from raymr.kernels.compiled import Array, Out, kernel

U = np.uint64
# An array of this many counts fits the CPU's cache.
SMALL = 2**17


class KeyCounter:
    """Takes and gives batches with a `key` column, and a `count` unless every count is 1."""

    worthwhile = 0.95

    def __init__(self) -> None:
        self._table = KeyTable()
        self._small = np.zeros(SMALL, np.int64)
        self._numbers: list[Array] = []
        self._number_bytes = 0

    @property
    def nbytes(self) -> int:
        # Sorting the numbers takes a copy, and so does the result.
        return self._table.nbytes + 3 * self._number_bytes

    def add(self, chunk: Batch) -> None:
        keys = chunk.column("key", Keys)
        if "count" in chunk.columns:
            self._table.add(keys, chunk.numbers("count"))
        elif len(keys.texts):
            self._table.add(keys)
        else:
            self._add_numbers(keys.codes)

    def _add_numbers(self, codes: Array) -> None:
        tallied = _tally_small(codes, self._small)
        if tallied < len(codes):
            self._numbers.append(codes[tallied:])
            self._number_bytes += self._numbers[-1].nbytes

    def result(self) -> list[Batch]:
        """Each key once: those with a count, then the numbers that came only once."""
        small = np.flatnonzero(self._small)
        self._table.add(Keys(small), self._small[small])
        keys, counts = self._table.counted()
        if not self._numbers:
            return [Batch(key=keys, count=counts)]
        numbers = sort_integers(np.concatenate(self._numbers))
        known = np.flatnonzero(keys.every_text().lengths == 0)
        known = known[keys.codes[known].argsort()]
        more = np.zeros_like(known)
        repeated = np.empty(len(numbers) // 2 + 1, numbers.dtype)
        times = np.empty(len(repeated), np.int64)
        singles, repeats = _separate_runs(numbers, keys.codes[known], more, repeated, times)
        counts[known] += more
        return [
            Batch(key=keys, count=counts),
            Batch(key=Keys(repeated[:repeats]), count=times[:repeats]),
            Batch(key=Keys(numbers[:singles])),
        ]


@kernel
def _tally_small(codes: Array, counts: Out) -> int:
    """Count numbers up to the first that is not small. Returns how many were counted."""
    for row in range(len(codes)):
        if U(codes[row]) >= SMALL:
            return row
        counts[U(codes[row])] += 1
    return len(codes)


@kernel
def _separate_runs(
    numbers: Out, known: Array, known_times: Out, repeated: Out, times: Out
) -> tuple[int, int]:
    """Of sorted numbers, count the `known` and the repeated ones, and keep the rest in place."""
    singles = repeats = start = next_known = 0
    for row in range(len(numbers)):
        number, length = numbers[row], row + 1 - start
        is_last = row + 1 == len(numbers) or numbers[row + 1] != number
        start = row + 1 if is_last else start
        while next_known < len(known) and known[next_known] < number:
            next_known += 1
        if next_known < len(known) and known[next_known] == number:
            known_times[next_known] = length
            continue
        # Writing to both and then keeping one is faster than a branch that cannot be predicted.
        numbers[U(singles)], repeated[U(repeats)], times[U(repeats)] = number, number, length
        singles += is_last & (length == 1)
        repeats += is_last & (length > 1)
    return singles, repeats
