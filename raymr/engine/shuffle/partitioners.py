"""Choosing each row's partition, and grouping rows by it."""

from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from itertools import compress
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from raymr.engine.task import C
from raymr.kernels.compiled import Array, Out, high_product, kernel, scramble

GOLDEN_RATIO = 0x9E3779B97F4A7C15

Hash = Callable[[Any], Array]
Rows = TypeVar("Rows", bound=Sized, contravariant=True)


class Partitioner(Protocol[Rows]):
    @property
    def count(self) -> int: ...

    def __call__(self, chunk: Rows) -> Array:
        """The partition of each row, from 0 to `count`."""


class NoShuffle:
    """Stands for the partitioner of a mapper whose rows stay together."""

    count = 1

    def __call__(self, chunk: Sized) -> Array:
        return np.zeros(len(chunk), np.int32)


NO_SHUFFLE = NoShuffle()


@dataclass(frozen=True)
class HashPartitioner:
    """`hash` gives each row an integer that is equal for equal keys, in every process.

    Each `depth` hashes independently, so a partition that is too large can be split again.
    """

    hash: Hash
    count: int
    depth: int = 0

    def __call__(self, chunk: Sized) -> Array:
        numbers = np.empty(len(chunk), np.int32)
        salt = np.uint64((self.depth + 1) * GOLDEN_RATIO % 2**64)
        _hash_to_range(self.hash(chunk), salt, self.count, numbers)
        return numbers


class Placement(NamedTuple):
    """Where a hash shuffle left its keys: partition i has the buckets from `starts[i]` on.

    Above `depth` 0, some partitions were split again, and `starts` no longer describes them.
    """

    buckets: int
    starts: tuple[int, ...]
    depth: int = 0

    def only(self, partitions: Sequence[Sized]) -> "Placement":
        """Without the empty partitions. Their buckets go to a neighbour."""
        return self._replace(starts=(0, *list(compress(self.starts, partitions))[1:]))


class Order(Protocol[C]):
    """A way to compare the rows of chunks."""

    def keys_of(self, chunk: C) -> C:
        """The chunk with only the columns that decide the order."""

    def argsort(self, chunk: C) -> Array:
        """Stable."""

    def search(self, bounds: C, chunk: C, after_equals: bool = True) -> Array:
        """For each row, how many rows of the sorted chunk `bounds` come before it or equal it."""

    def before(self, bound: C, chunk: C) -> C:
        """The rows that come before the one row of `bound`."""


@dataclass(frozen=True)
class RangePartitioner(Generic[C]):
    """Equal rows share a partition, unless the partitioner has a `progress`.

    That says how far through the input its task is, from 0 up to 1. The rows that equal several
    bounds are then dealt out among those partitions, and still come in input order.
    """

    order: Order[C]
    bounds: C
    progress: float | None = None

    @property
    def count(self) -> int:
        return len(self.bounds) + 1

    @property
    def has_equal_bounds(self) -> bool:
        return len(set(self.order.search(self.bounds, self.bounds))) < len(self.bounds)

    def __call__(self, chunk: C) -> Array:
        last = self.order.search(self.bounds, chunk)
        if self.progress is None:
            return last
        first = self.order.search(self.bounds, chunk, after_equals=False)
        return first + (self.progress * (last - first + 1)).astype(np.int32)


def group_rows(numbers: Array, count: int) -> tuple[Array, Array]:
    """A stable counting sort: the rows in order of their number, and where each number starts."""
    order = np.empty(len(numbers), np.int32)
    offsets = np.zeros(count + 2, np.int64)
    _counting_sort(numbers.astype(np.int32, copy=False), offsets, order)
    return order, offsets[:-1]


@kernel
def _hash_to_range(hashes: Array, salt: np.uint64, count: int, numbers: Out) -> None:
    for row in range(len(hashes)):
        numbers[row] = high_product(scramble(np.uint64(hashes[row]) + salt), np.uint64(count))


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
