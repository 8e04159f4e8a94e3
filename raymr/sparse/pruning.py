"""Keeping only the large cells of a product. The others are dropped as each row is finished.

NaN counts as the largest, as it does in a sort.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.context import memory
from raymr.engine.shuffle.reducer import Fetched
from raymr.kernels.compiled import Array, Out, helper, kernel, prefetch
from raymr.sparse.arithmetic import Arithmetic
from raymr.sparse.block import row_offsets
from raymr.sparse.cells import ROW_MAJOR
from raymr.sparse.panels import Panel
from raymr.sparse.weights import cuts

U = np.uint64
# A row of sums for a wider panel misses the CPU's cache so often that a hash table is faster.
MAX_SWEPT_WIDTH = 2**20
CELLS_PER_STEP = 2**16
BYTES_PER_CANDIDATE = 256


@dataclass(frozen=True)
class Pruning:
    arithmetic: Arithmetic
    top: int | None
    at_least: float | None

    def large_enough(self, left: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
        for panel in panels:
            yield from filter(len, self._pruned(left, panel))

    def largest(self, left: Batch, panels: Fetched) -> Iterator[Batch]:
        """In row-major order. A row's best are among the best of each panel."""
        if len(panels) <= 1:
            yield from map(ROW_MAJOR.sort, self.large_enough(left, panels))
            return
        work = np.zeros(len(left), np.int64)
        for starts, ends in (panel.spans(left.inner) for panel in panels):
            work += ends - starts
        for rows, _ in self._steps(left, work, memory() // BYTES_PER_CANDIDATE + 1):
            best: list[Batch] = []
            for panel in panels:
                if best := [*best, *self.large_enough(left[rows], [panel])]:
                    best = [self._best_of(by("row").sort(concat(best)))]
            yield from map(ROW_MAJOR.sort, best)

    @property
    def _most(self) -> int:
        return min(self.top or 2**62, 2**62)

    @property
    def _least(self) -> Any:
        """In the product's own type, so that comparing is exact."""
        least = -math.inf if self.at_least is None else self.at_least
        if self.arithmetic.dtype != "int64":
            return np.float64(least)
        return np.int64(math.ceil(min(max(least, -(2**63)), 2**63 - 1)))

    def _pruned(self, left: Batch, panel: Panel) -> Iterator[Batch]:
        arithmetic, width = self.arithmetic, len(panel.col_range)
        if arithmetic.dtype == "int64" and (self.at_least or 0) >= 2**63:
            return
        narrow = width <= min(MAX_SWEPT_WIDTH, memory() // 32)
        if not (narrow and arithmetic.is_plain(left, panel)):
            yield from map(self._best_of, arithmetic.multiply(left, panel))
            return
        (starts, ends), sums = panel.spans(left.inner), np.zeros(width, arithmetic.dtype)
        right = panel.csr.indices, panel.csr.data, panel.col_range.start
        for rows, room in self._steps(left, np.minimum(ends - starts, width), CELLS_PER_STEP):
            cells = left.row[rows], left.value[rows].astype(sums.dtype), starts[rows], ends[rows]
            kept = _room_for(room, left.row, panel.csr.indices, sums)
            count = _sweep(cells, right, self._most, self._least, sums, *kept.columns.values())
            yield kept.take(np.arange(count))

    def _steps(self, left: Batch, work: Array, limit: int) -> Iterator[tuple[slice, int]]:
        """Runs of whole rows that keep about `limit` cells, each with the most that it can keep."""
        offsets = row_offsets(left.row)
        most = np.minimum(np.add.reduceat(work, offsets[:-1]), self._most)
        chosen, before = cuts(np.arange(len(offsets)), most, limit)
        runs = (slice(*own) for own in pairwise(offsets[chosen]))
        return zip(runs, np.diff(before).tolist(), strict=True)

    def _best_of(self, cells: Batch) -> Batch:
        """For whole rows."""
        kept, given = _room_for(len(cells), *cells.columns.values()), (*cells.columns.values(),)
        count = _choose(given, self._most, self._least, *kept.columns.values())
        return kept.take(np.arange(count))


def _room_for(count: int, *like: Array) -> Batch:
    row, col, value = (np.empty(count, own.dtype) for own in like)
    return Batch(row=row, col=col, value=value)


@helper
def _is_worse(value: Any, col: int, other: Any, other_col: int) -> bool:
    if value < other or value > other:
        return bool(value < other)
    if (value != value) != (other != other):
        return bool(other != other)
    return col > other_col


@helper
def _offer(
    cols: Array, values: Array, first: int, size: int, most: int, col: int, value: Any
) -> int:
    """Add a cell to the heap that starts at `first` with its worst. Returns the new size."""
    at = size
    if size < most:
        size += 1
        while at:
            up = first + (at - 1) // 2
            if not _is_worse(value, col, values[up], cols[up]):
                break
            cols[first + at], values[first + at], at = cols[up], values[up], up - first
    elif _is_worse(value, col, values[first], cols[first]):
        return size
    else:
        at = 0
        while 2 * at + 1 < size:
            down = first + 2 * at + 1
            other = min(down + 1, first + size - 1)
            if _is_worse(values[other], cols[other], values[down], cols[down]):
                down = other
            if _is_worse(value, col, values[down], cols[down]):
                break
            cols[first + at], values[first + at], at = cols[down], values[down], down - first
    cols[first + at], values[first + at] = col, value
    return size


@kernel
def _choose(given: Any, most: int, least: Any, rows: Out, cols: Out, values: Out) -> int:
    given_rows, given_cols, given_values = given
    first = size = 0
    for at in range(len(given_rows)):
        if at and given_rows[at] != given_rows[at - 1]:
            first, size = first + size, 0
        if not given_values[at] < least:
            size = _offer(cols, values, first, size, most, given_cols[at], given_values[at])
            rows[first + size - 1] = given_rows[at]
    return first + size


@kernel
def _sweep(
    left: Any, right: Any, most: int, least: Any, sums: Out, rows: Out, cols: Out, values: Out
) -> int:
    """Add up a row in `sums`, then go through the same columns again to take and clear them."""
    (left_rows, left_values, starts, ends), (right_cols, right_values, low) = left, right
    count = first = 0
    while first < len(left_rows):
        last = first
        while last < len(left_rows) and left_rows[last] == left_rows[first]:
            coming, factor = starts[min(last + 2, len(starts) - 1)], left_values[last]
            prefetch(right_cols, coming), prefetch(right_values, coming)
            for entry in range(U(starts[last]), U(ends[last])):
                sums[U(right_cols[entry] - low)] += factor * right_values[entry]
            last += 1
        size, bar = 0, least
        for at in range(first, last):
            for entry in range(U(starts[at]), U(ends[at])):
                slot = U(right_cols[entry] - low)
                value, sums[slot] = sums[slot], 0
                if not value < bar and value != 0:
                    size = _offer(cols, values, count, size, most, right_cols[entry], value)
                    if size == most and values[count] > bar:
                        bar = values[count]
        for at in range(count, count + size):
            rows[at] = left_rows[first]
        count, first = count + size, last
    return count
