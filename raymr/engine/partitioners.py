"""Choosing each row's partition, and grouping rows by it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from raymr.engine.compiled import Array, Out, high_product, kernel, scramble

GOLDEN_RATIO = 0x9E3779B97F4A7C15


class Partitioner(Protocol):
    @property
    def count(self) -> int: ...

    def __call__(self, chunk: Any) -> Array:
        """The partition of each row, from 0 to `count`."""


@dataclass(frozen=True)
class HashPartitioner:
    """`words` gives each row an integer that is equal for equal keys, in every process.

    Each `depth` hashes independently, so a partition that is too large can be split again.
    """

    words: Callable[[Any], Array]
    count: int
    depth: int = 0

    def __call__(self, chunk: Any) -> Array:
        numbers = np.empty(len(chunk), np.int32)
        salt = np.uint64((self.depth + 1) * GOLDEN_RATIO % 2**64)
        _hash_to_range(self.words(chunk), salt, self.count, numbers)
        return numbers


class Order(Protocol):
    """A way to compare the rows of chunks."""

    def argsort(self, chunk: Any) -> Array: ...

    def search(self, bounds: Any, chunk: Any) -> Array:
        """For each row, how many rows of the sorted chunk `bounds` come before it or equal it."""


@dataclass(frozen=True)
class RangePartitioner:
    order: Order
    bounds: Any

    @property
    def count(self) -> int:
        return len(self.bounds) + 1

    def __call__(self, chunk: Any) -> Array:
        return self.order.search(self.bounds, chunk)


def group_rows(numbers: Array, count: int) -> tuple[Array, Array]:
    """A stable counting sort: the rows in order of their number, and where each number starts."""
    order, offsets = np.empty(len(numbers), np.int32), np.zeros(count + 2, np.int64)
    _counting_sort(numbers.astype(np.int32, copy=False), offsets, order)
    return order, offsets[:-1]


@kernel
def _hash_to_range(words: Array, salt: np.uint64, count: int, numbers: Out) -> None:
    for row in range(len(words)):
        numbers[row] = high_product(scramble(np.uint64(words[row]) + salt), np.uint64(count))


@kernel
def _counting_sort(numbers: Array, offsets: Out, order: Out) -> None:
    for row in range(len(numbers)):
        offsets[numbers[row] + 2] += 1
    for number in range(2, len(offsets)):
        offsets[number] += offsets[number - 1]
    for row in range(len(numbers)):
        slot = numbers[row] + 1
        order[offsets[slot]] = row
        offsets[slot] += 1
