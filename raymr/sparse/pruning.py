"""Keeping only the large cells of a product. The others are dropped as each row is finished.

NaN counts as the largest, as it does in a sort.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.context import memory
from raymr.engine.shuffle.reducer import Fetched
from raymr.kernels.compiled import Array, Out, helper, kernel, prefetch
from raymr.sparse.arithmetic import Arithmetic
from raymr.sparse.block import row_offsets, rows_and_cols
from raymr.sparse.cells import ROW_MAJOR
from raymr.sparse.panels import Panel
from raymr.sparse.weights import cut_by_work

U = np.uint64
# A row of sums for a wider panel misses the CPU's cache so often that a hash table is faster.
MAX_SWEPT_WIDTH = 2**20
CELLS_PER_STEP = 2**16
BYTES_PER_CANDIDATE = 256

# A value of the product's own type.
Value = np.int64 | np.float64


@dataclass(frozen=True)
class Pruning:
    arithmetic: Arithmetic
    top: int | None
    at_least: float | None

    def large_enough(self, left: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
        for panel in panels:
            yield from filter(len, self._prune(left, panel))

    def largest(self, left: Batch, panels: Fetched) -> Iterator[Batch]:
        """Each row's best cells, in row-major order. They are among the best of each panel."""
        if len(panels) <= 1:
            yield from map(ROW_MAJOR.sort, self.large_enough(left, panels))
            return
        inner = left.numbers("inner")
        work = np.zeros(len(left), np.int64)
        for starts, ends in (panel.spans(inner) for panel in panels):
            work += ends - starts
        for part, _ in self._cut_rows(left, work, memory() // BYTES_PER_CANDIDATE + 1):
            best: list[Batch] = []
            for panel in panels:
                best += self.large_enough(left[part], [panel])
                if best:
                    best = [self._best_of(by("row").sort(concat(best)))]
            yield from map(ROW_MAJOR.sort, best)

    @property
    def _most(self) -> int:
        return min(self.top or 2**62, 2**62)

    @property
    def _least(self) -> Value:
        """The threshold in the product's own type, so that comparing is exact."""
        least = -math.inf if self.at_least is None else self.at_least
        if self.arithmetic.dtype != "int64":
            return np.float64(least)
        return np.int64(math.ceil(min(max(least, -(2**63)), 2**63 - 1)))

    def _prune(self, left: Batch, panel: Panel) -> Iterator[Batch]:
        arithmetic = self.arithmetic
        if arithmetic.dtype == "int64" and (self.at_least or 0) >= 2**63:
            return iter(())
        is_narrow = len(panel.col_range) <= min(MAX_SWEPT_WIDTH, memory() // 32)
        if is_narrow and arithmetic.is_plain(left, panel):
            return self._sweep_rows(left, panel)
        return map(self._best_of, arithmetic.multiply(left, panel))

    def _sweep_rows(self, left: Batch, panel: Panel) -> Iterator[Batch]:
        rows, values = left.numbers("row"), left.numbers("value")
        starts, ends = panel.spans(left.numbers("inner"))
        sums = np.zeros(len(panel.col_range), self.arithmetic.dtype)
        right = panel.csr.indices, panel.csr.data, panel.col_range.start
        work = np.minimum(ends - starts, len(sums))
        for part, room in self._cut_rows(left, work, CELLS_PER_STEP):
            cells = rows[part], values[part].astype(sums.dtype), starts[part], ends[part]
            kept = _room_for(room, rows, panel.csr.indices, sums)
            count = _sweep(cells, right, self._most, self._least, sums, *kept)
            yield _first_cells(count, *kept)

    def _cut_rows(self, left: Batch, work: Array, limit: int) -> Iterator[tuple[slice, int]]:
        """Runs of whole rows that keep about `limit` cells, each with the most that it can keep."""
        offsets = row_offsets(left.numbers("row"))
        most = np.minimum(np.add.reduceat(work, offsets[:-1]), self._most)
        chosen, before = cut_by_work(np.arange(len(offsets)), most, limit)
        parts = (slice(start, stop) for start, stop in pairwise(offsets[chosen]))
        return zip(parts, np.diff(before).tolist(), strict=True)

    def _best_of(self, cells: Batch) -> Batch:
        """The batch has to hold whole rows."""
        given = *rows_and_cols(cells), cells.numbers("value")
        kept = _room_for(len(cells), *given)
        count = _choose(given, self._most, self._least, *kept)
        return _first_cells(count, *kept)


def _room_for(count: int, rows: Array, cols: Array, values: Array) -> tuple[Array, Array, Array]:
    """Empty columns with the types of these."""
    return np.empty(count, rows.dtype), np.empty(count, cols.dtype), np.empty(count, values.dtype)


def _first_cells(count: int, rows: Array, cols: Array, values: Array) -> Batch:
    """A copy, so that the rest of the room can be freed."""
    return Batch(row=rows, col=cols, value=values).take(np.arange(count))


@helper
def _is_worse(value: Value, col: int, other: Value, other_col: int) -> bool:
    if value < other or value > other:
        return bool(value < other)
    if (value != value) != (other != other):
        return bool(other != other)
    return col > other_col


@helper
def _offer(
    cols: Array, values: Array, first: int, size: int, most: int, col: int, value: Value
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
def _choose(
    given: tuple[Array, Array, Array], most: int, least: Value, rows: Out, cols: Out, values: Out
) -> int:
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
    left: tuple[Array, Array, Array, Array],
    right: tuple[Array, Array, int],
    most: int,
    least: Value,
    sums: Out,
    rows: Out,
    cols: Out,
    values: Out,
) -> int:
    """Add up a row in `sums`, then go through the same columns again to take and clear them."""
    left_rows, left_values, starts, ends = left
    right_cols, right_values, low = right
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
