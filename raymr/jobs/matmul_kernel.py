"""Multiplying some rows by one column panel. Integer results are exact, or the run stops."""

import math
from collections.abc import Iterator

import numpy as np

from raymr.blocks.panels import ColumnPanel, row_offsets
from raymr.blocks.product import Product, products
from raymr.columns.batch import Batch
from raymr.columns.tile import CELLS_PER_BATCH, magnitude
from raymr.engine.compiled import Array, Out, high_product, kernel, prefetch
from raymr.engine.errors import InputError

U = np.uint64
LOW_HALF = 2**32 - 1
# Dense blocks multiply far faster; from this fill on they take no more memory either.
NEARLY_FULL = 0.5


def multiply(dtype: str, base: int, left: Batch, panel: ColumnPanel) -> Iterator[Batch]:
    """The non-zero cells, in batches of whole rows."""
    assert panel.values is not None
    left, right = left.replace(value=left.value.astype(dtype)), panel.values
    bound = magnitude(left.value) * panel.largest * int(np.diff(row_offsets(left.row)).max())
    # Dense blocks are floats, in which absent cells are zeros. Zero times infinity is not zero.
    if bound < (2**53 if dtype == "int64" else math.inf) and _nearly_full(left, panel):
        yield from _dense(dtype, left, panel)
        return
    for product in products(left, panel):
        sums = np.zeros(len(product.rows), dtype)
        factors = product.left.value, product.starts, product.ends, right, product.cell_of
        if dtype != "int64" or bound < 2**63:
            _add_products(*factors, sums)
        else:
            _add_wide_products(*factors, sums.view(U), upper := np.zeros((len(sums), 2), np.int64))
            _refuse_overflow(product, sums, upper, base)
        cells = Batch(row=product.rows, col=product.cols, value=sums)
        yield cells if sums.all() else cells[sums != 0]


def _nearly_full(left: Batch, panel: ColumnPanel) -> bool:
    inner, width = len(panel.offsets) - 1, panel.col_range.stop - panel.col_range.start
    return (
        panel.rows is None
        and len(panel) >= NEARLY_FULL * inner * width
        and len(left) >= NEARLY_FULL * inner * (int(left.row[-1]) - int(left.row[0]) + 1)
    )


def _dense(dtype: str, left: Batch, panel: ColumnPanel) -> Iterator[Batch]:
    kind, inner = np.result_type(dtype, float), len(panel.offsets) - 1
    top, low, width = int(left.row[0]), panel.col_range.start, len(panel.col_range)
    right = np.zeros((inner, width), kind)
    _spread(panel.offsets, panel.cols, panel.values, low, right)  # type: ignore[arg-type]
    rows = np.zeros((int(left.row[-1]) - top + 1, inner), kind)
    met = left[(left.inner >= panel.first_row) & (left.inner < panel.first_row + inner)]
    rows[met.row - np.int64(top), met.inner - np.int64(panel.first_row)] = met.value
    step = max(1, 8 * CELLS_PER_BATCH // width)
    for start in range(0, len(rows), step):
        block = rows[start : start + step] @ right
        row, col = np.nonzero(block)
        yield Batch(row=row + top + start, col=col + low, value=block[row, col].astype(dtype))


def _refuse_overflow(product: Product, sums: Array, upper: Array, base: int) -> None:
    """A sum fits if all its upper bits only repeat its sign."""
    middle = upper[:, 0] + (sums < 0)
    if (over := (middle & LOW_HALF != 0) | (upper[:, 1] + (middle >> 32) != 0)).any():
        row, col = int(product.rows[over][0]) + base, int(product.cols[over][0]) + base
        raise InputError(
            f"Cell {row},{col} of the product overflows 64-bit integers. "
            "Pass --dtype float64 to multiply approximately."
        )


@kernel
def _spread(offsets: Array, cols: Array, values: Array, low: int, dense: Out) -> None:
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            dense[row, cols[at] - low] = values[at]


@kernel
def _add_products(
    left: Array, starts: Array, ends: Array, right: Array, cell_of: Array, sums: Out
) -> None:
    done = 0
    for at in range(len(left)):
        prefetch(right, starts[min(at + 8, len(left) - 1)])
        for entry in range(starts[at], ends[at]):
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
