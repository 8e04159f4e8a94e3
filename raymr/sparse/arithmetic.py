"""Multiplying some rows by one column panel. Integer results are exact, or the run stops."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.keys import narrow_integers
from raymr.columns.tile import CELLS_PER_BATCH, magnitude
from raymr.kernels.compiled import Array, Out, high_product, kernel, prefetch
from raymr.sparse.block import csr_of, row_offsets
from raymr.sparse.panels import Panel
from raymr.sparse.product import AHEAD, LONG_ROW, Product, products

U = np.uint64
LOW_HALF = 2**32 - 1
# Dense blocks multiply far faster; from this fill on they take no more memory either.
NEARLY_FULL = 0.5
# scipy is faster at this many or more multiplications per result cell, zeros included.
CROWDED = 4


@dataclass(frozen=True)
class Arithmetic:
    """Multiplies in `dtype`. `base` is the index base with which messages name a cell."""

    dtype: str
    base: int

    def multiply(self, left: Batch, panel: Panel) -> Iterator[Batch]:
        """The non-zero cells, in batches of whole rows."""
        left = left.replace(value=left.numbers("value").astype(self.dtype))
        if self._goes_dense(left, panel):
            return _by_numpy(left, panel)
        may_overflow = self._may_overflow(left, panel)
        if not may_overflow and _is_crowded(left, panel):
            return _by_scipy(left, panel)
        return self._by_kernel(left, panel, may_overflow)

    def is_plain(self, left: Batch, panel: Panel) -> bool:
        """Whether plain sums serve: they cannot overflow, and dense blocks would not be faster."""
        return not (self._may_overflow(left, panel) or self._goes_dense(left, panel))

    def _may_overflow(self, left: Batch, panel: Panel) -> bool:
        return self.dtype == "int64" and _bound(left, panel) >= 2**63

    def _goes_dense(self, left: Batch, panel: Panel) -> bool:
        """Dense blocks hold floats, which must be exact for integers.

        Infinities rule them out too, since an absent cell is a zero there, and would give NaN.
        """
        exact_below = 2**53 if self.dtype == "int64" else math.inf
        return _is_nearly_full(left, panel) and _bound(left, panel) < exact_below

    def _by_kernel(self, left: Batch, panel: Panel, may_overflow: bool) -> Iterator[Batch]:
        for product in products(left, panel):
            sums = np.zeros(len(product.rows), self.dtype)
            values = product.left.numbers("value")
            factors = values, product.starts, product.ends, panel.csr.data, product.cell_of
            if may_overflow:
                upper = np.zeros((len(sums), 2), np.int64)
                _add_wide_products(*factors, sums.view(U), upper)
                _refuse_overflow(product, sums, upper, self.base)
            else:
                _add_products(*factors, sums)
            cells = Batch(row=product.rows, col=product.cols, value=sums)
            yield cells if np.count_nonzero(sums) == len(sums) else cells[sums != 0]


def _bound(left: Batch, panel: Panel) -> float:
    """No cell of the product has a larger absolute value."""
    longest_row = int(np.diff(row_offsets(left.numbers("row"))).max())
    return magnitude(left.numbers("value")) * panel.largest * longest_row


def _height(left: Batch) -> int:
    rows = left.numbers("row")
    return int(rows[-1]) - int(rows[0]) + 1


def _is_nearly_full(left: Batch, panel: Panel) -> bool:
    inner = panel.csr.shape[0]
    return (
        panel.rows is None
        and len(panel) >= NEARLY_FULL * inner * len(panel.col_range)
        and len(left) >= NEARLY_FULL * inner * _height(left)
    )


def _is_crowded(left: Batch, panel: Panel) -> bool:
    """The work is estimated from the mean length of the panel's rows."""
    work = len(left) * len(panel) / panel.csr.shape[0]
    return panel.rows is None and work >= CROWDED * _height(left) * len(panel.col_range)


def _align_sides(left: Batch, panel: Panel) -> tuple[csr_array, csr_array]:
    """Both sides as CSR, counted from the first row of `left` and the panel's first column."""
    csr = panel.csr
    rows = left.numbers("row")
    inner = left.numbers("inner") - np.int64(panel.first_row)
    met = (inner >= 0) & (inner < csr.shape[0])
    lengths = np.bincount(rows[met] - rows[0], minlength=_height(left))
    offsets = np.cumsum(np.append(0, lengths))
    low = panel.col_range.start
    right = csr_of(csr.data, narrow_integers(csr.indices - low), csr.indptr) if low else csr
    return csr_of(
        left.numbers("value")[met], narrow_integers(inner[met]), offsets, csr.shape[0]
    ), right


def _row_steps(left: Batch, panel: Panel) -> Iterator[tuple[int, int]]:
    step = max(1, 8 * CELLS_PER_BATCH // len(panel.col_range))
    return pairwise([*range(0, _height(left), step), _height(left)])


def _by_scipy(left: Batch, panel: Panel) -> Iterator[Batch]:
    top = left.numbers("row")[0]
    rows, right = _align_sides(left, panel)
    right = csr_of(right.data.astype(rows.dtype, copy=False), right.indices, right.indptr)
    for start, stop in _row_steps(left, panel):
        block = rows[start:stop] @ right
        row = (np.arange(start, stop) + top).repeat(np.diff(block.indptr))
        yield Batch(row=row, col=block.indices + np.int64(panel.col_range.start), value=block.data)


def _by_numpy(left: Batch, panel: Panel) -> Iterator[Batch]:
    top = left.numbers("row")[0]
    dtype = left.numbers("value").dtype
    floats = np.result_type(dtype, float)
    rows, right = _align_sides(left, panel)
    right = right.toarray().astype(floats, copy=False)
    for start, stop in _row_steps(left, panel):
        block = rows[start:stop].toarray().astype(floats, copy=False) @ right
        row, col = np.nonzero(block)
        values = block[row, col].astype(dtype)
        yield Batch(row=row + top + start, col=col + panel.col_range.start, value=values)


def _refuse_overflow(product: Product, sums: Array, upper: Array, base: int) -> None:
    """A sum fits if all its upper bits only repeat its sign."""
    middle = upper[:, 0] + (sums < 0)
    over = (middle & LOW_HALF != 0) | (upper[:, 1] + (middle >> 32) != 0)
    if over.any():
        row, col = int(product.rows[over][0]) + base, int(product.cols[over][0]) + base
        raise InputError(
            f"Cell {row},{col} of the product overflows 64-bit integers. Pass ",
            Flag("dtype", "float64"),
            " to multiply approximately.",
        )


@kernel
def _add_products(
    left: Array, starts: Array, ends: Array, right: Array, cell_of: Array, sums: Out
) -> None:
    done = 0
    is_long = len(sums) > 2 * LONG_ROW  # a step of short rows never has so many
    for at in range(len(left)):
        prefetch(right, starts[min(at + 8, len(left) - 1)])
        for entry in range(starts[at], ends[at]):
            if is_long:
                prefetch(sums, cell_of[min(done + 2 * AHEAD, len(cell_of) - 1)])
            sums[U(cell_of[U(done)])] += left[at] * right[U(entry)]
            done += 1


@kernel
def _add_wide_products(
    left: Array, starts: Array, ends: Array, right: Array, cell_of: Array, sums: Out, upper: Out
) -> None:
    """Sums of 128-bit products: the low word, and each half of the high one in a whole word."""
    done = 0
    for at in range(len(left)):
        for entry in range(starts[at], ends[at]):
            a, b, cell = left[at], right[entry], cell_of[done]
            low, high = U(a) * U(b), np.int64(high_product(U(a), U(b)))
            high -= (b if a < 0 else 0) + (a if b < 0 else 0)
            sums[cell] += low
            upper[cell, 0] += (high & LOW_HALF) + (sums[cell] < low)
            upper[cell, 1] += high >> 32
            done += 1
