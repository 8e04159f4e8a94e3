"""The structure of a sparse product: which multiplications add up to which result cell.

Each row's columns meet in a hash table sized for that row alone. So it stays in the CPU's cache,
and costs nothing for the columns that are not there.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from raymr.columns.batch import Batch
from raymr.engine.shuffle.partitioners import GOLDEN_RATIO
from raymr.kernels.compiled import Array, Out, helper, kernel, prefetch
from raymr.sparse.block import row_offsets
from raymr.sparse.panels import Panel
from raymr.sparse.weights import cut_by_work

U = np.uint64
# The arrays for this many multiplications fit the CPU's cache.
STEP_WORK = 2**16
# The table of a row with more multiplications outgrows the cache, so its slots are prefetched...
LONG_ROW = STEP_WORK
# ...this many multiplications ahead.
AHEAD = 16


class Product(NamedTuple):
    """Some whole result rows. `left`'s nth cell meets the panel's `starts[n]` up to `ends[n]`."""

    rows: Array
    cols: Array
    cell_of: Array  # for each multiplication in turn, its place in `rows` and `cols`
    left: Batch
    starts: Array
    ends: Array


def products(left: Batch, panel: Panel, upper: bool = False) -> Iterator[Product]:
    """The product a bounded piece at a time; with `upper`, only above the diagonal."""
    left_rows = left.numbers("row")
    right_cols = panel.csr.indices
    starts, ends = panel.spans(left.numbers("inner"))
    if upper:
        _skip_lower(left_rows, right_cols, starts, ends)
    width = panel.col_range.stop - panel.col_range.start
    col_bits = (width - 1).bit_length()
    offsets, before = cut_by_work(row_offsets(left_rows), ends - starts, STEP_WORK)
    for (first, last), work in zip(pairwise(offsets), np.diff(before), strict=True):
        if not work:
            continue
        part = slice(first, last)
        spans = starts[part], ends[part]
        rows, cols = np.empty(work, left_rows.dtype), np.empty(work, right_cols.dtype)
        cell_of = np.empty(work, np.int32)
        table = np.full(1 << int(2 * min(width, work)).bit_length(), -1, np.int32)
        count = _expand(left_rows[part], *spans, right_cols, col_bits, table, rows, cols, cell_of)
        yield Product(rows[:count], cols[:count], cell_of, left[part], *spans)


@kernel
def _skip_lower(rows: Array, cols: Array, starts: Out, ends: Array) -> None:
    for at in range(len(rows)):
        low, high = starts[at], ends[at]
        while low < high:
            middle = (low + high) >> 1
            low, high = (low, middle) if cols[middle] > rows[at] else (middle + 1, high)
        starts[at] = low


@kernel
def _expand(
    left_rows: Array,
    starts: Array,
    ends: Array,
    right_cols: Array,
    col_bits: int,
    table: Out,
    rows: Out,
    cols: Out,
    cell_of: Out,
) -> int:
    """The table holds result cells. Those of earlier rows count as empty, so none is cleared."""
    count = done = first = 0
    while first < len(left_rows):
        # The row's columns are listed first, in the part of `cols` that has no result cells yet.
        last, end, base = first, done, count
        while last < len(left_rows) and left_rows[last] == left_rows[first]:
            prefetch(right_cols, starts[min(last + 8, len(starts) - 1)])
            for entry in range(starts[last], ends[last]):
                cols[U(end)], end = right_cols[U(entry)], end + 1
            last += 1
        bits, is_long = 1, end - done > LONG_ROW
        while 1 << bits < min(16 * (end - done), len(table)):
            bits += 1
        # With a slot for each of the panel's columns, a column's lowest bits are a perfect hash.
        may_collide = bits < col_bits
        factor = U(GOLDEN_RATIO) if may_collide else U(1) << U(64 - bits)
        for at in range(done, end):
            if is_long and at + 2 * AHEAD < end:
                prefetch(table, np.int64(_slot(cols[at + 2 * AHEAD], factor, bits)))
                if may_collide:
                    prefetch(cols, table[_slot(cols[at + AHEAD], factor, bits)])
            col = cols[U(at)]
            slot = _slot(col, factor, bits)
            while may_collide and table[slot] >= base and cols[U(table[slot])] != col:
                slot = (slot + U(1)) & U((1 << bits) - 1)
            cell = table[slot] if table[slot] >= base else count
            # If the cell is not new, the next new one overwrites this.
            rows[U(count)], cols[U(count)] = left_rows[first], col
            table[slot] = cell_of[U(at)] = cell
            count += cell == count
        first, done = last, end
    return count


@helper
def _slot(col: int, factor: np.uint64, bits: int) -> np.uint64:
    return U(col) * factor >> U(64 - bits)
