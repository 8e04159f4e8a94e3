"""The smoothing rule on one tile: by shifted slices if it is dense, or else by stored cells."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.tile import magnitude
from raymr.kernels.compiled import Array
from raymr.sparse.block import rows_and_cols

# Both ways add neighbours in this order, so floating-point means do not depend on the tiling.
NEIGHBOURS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
# Slices are faster once one cell in this many is stored.
DENSE_ENOUGH = 16


class Neighbourhoods(NamedTuple):
    """The cells that are stored or lie beside one, with the sum and count of their neighbours."""

    rows: Array
    cols: Array
    values: Array
    sums: Array
    counts: Array


@dataclass(frozen=True)
class Stencil:
    shape: tuple[int, int]
    threshold: float
    absent_is_zero: bool

    def full(self, values: Array, top: int) -> Array:
        """Smooth all but the rim of `values`, whose second row is the matrix's row `top`."""
        height, width = values.shape
        rows, cols = np.arange(top, top + height - 2)[:, None], np.arange(width - 2)
        if top > 0 and top + len(rows) < self.shape[0]:
            rows = rows[:1]  # all have as many neighbours
        return self._decide(values[1:-1, 1:-1], _ring_sums(values), self._count_inside(rows, cols))

    def stored(self, cells: Batch, rows: range, cols: range) -> Batch:
        """The result within these rows and columns, from the cells up to one further out."""
        rows, cols = _near(cells.numbers("row"), rows), _near(cells.numbers("col"), cols)
        values = cells.numbers("value")
        cells = cells.replace(value=values.astype(sum_type(values)))
        is_dense = _size(rows) * _size(cols) <= DENSE_ENOUGH * len(cells)
        found = _by_slices(cells, rows, cols) if is_dense else _by_cells(cells, rows, cols)
        counts = self._count_inside(found.rows, found.cols) if self.absent_is_zero else found.counts
        smoothed = self._decide(found.values, found.sums, counts)
        result = Batch(row=found.rows, col=found.cols, value=smoothed)
        return result[smoothed != 0] if self.absent_is_zero else result

    def _count_inside(self, rows: Array, cols: Array) -> Array:
        """How many neighbours lie inside the matrix."""
        down, across = (
            1 + (at > 0).astype(np.int8) + (at < size - 1)
            for at, size in zip((rows, cols), self.shape, strict=True)
        )
        return down * across - 1

    def _decide(self, values: Array, sums: Array, counts: Array) -> Array:
        divisors = np.maximum(counts, 1)
        if values.dtype.kind == "f":
            with np.errstate(invalid="ignore", over="ignore"):
                means = sums / divisors
                return np.where(
                    (abs(values - means) > self.threshold) & (counts > 0), means, values
                )
        # Arithmetic is several times faster than `np.where` when the choice is unpredictable.
        steps = _divide_toward_zero(sums, divisors) - values
        return values + steps * (
            (abs(steps) > math.floor(min(self.threshold, 2**64))) & (counts > 0)
        )


def sum_type(values: Array) -> np.dtype:
    """The narrowest type in which eight of these values add up exactly."""
    if values.dtype.kind == "f":
        return np.dtype(np.float64)
    return np.promote_types(np.min_scalar_type(-8 * magnitude(values) - 1), np.int16)


def _divide_toward_zero(sums: Array, divisors: Array) -> Array:
    """Divide toward zero, unlike `//`. Floats do that exactly only while the sums are small."""
    if sums.itemsize <= 4:
        return np.divide(sums, divisors, dtype=np.result_type(sums, np.float32)).astype(sums.dtype)
    return np.sign(sums) * (abs(sums) // divisors.astype(sums.dtype))


def _size(numbers: range) -> int:
    return numbers.stop - numbers.start


def _near(indices: Array, allowed: range) -> range:
    """The part of `allowed` from one before the lowest index to one after the highest."""
    start = max(allowed.start, int(indices.min()) - 1)
    return range(start, min(allowed.stop, int(indices.max()) + 2))


def _ring_sums(values: Array) -> Array:
    height, width = values.shape
    first, second, *rest = (
        values[1 + down : height - 1 + down, 1 + right : width - 1 + right]
        for down, right in NEIGHBOURS
    )
    with np.errstate(invalid="ignore", over="ignore"):
        sums = first + second
        for shifted in rest:
            sums += shifted
    return sums


def _by_slices(cells: Batch, rows: range, cols: range) -> Neighbourhoods:
    shape = _size(rows) + 2, _size(cols) + 2
    row, col = rows_and_cols(cells)
    places = row - np.int64(rows.start - 1), col - np.int64(cols.start - 1)
    values = np.zeros(shape, cells.numbers("value").dtype)
    values[places] = cells.numbers("value")
    stored = np.zeros(shape, np.int8)
    stored[places] = 1
    counts = _ring_sums(stored)
    wanted = counts + stored[1:-1, 1:-1] > 0
    row, col = np.nonzero(wanted)
    found = (array[wanted] for array in (values[1:-1, 1:-1], _ring_sums(values), counts))
    return Neighbourhoods(row + rows.start, col + cols.start, *found)


def _by_cells(cells: Batch, rows: range, cols: range) -> Neighbourhoods:
    """The same as `_by_slices`, at a cost that does not depend on the area."""
    row, real_rows = _squeeze_axis(cells.numbers("row"))
    col, real_cols = _squeeze_axis(cells.numbers("col"))
    width = len(real_cols)
    stored = row * width + col
    order = np.argsort(stored)
    stored, stored_values = stored[order], cells.numbers("value")[order]
    shifted = [stored - (down * width + right) for down, right in NEIGHBOURS]
    places = np.sort(np.concatenate([stored, *shifted]), kind="stable")  # merges the sorted runs
    places = places[np.append(True, places[1:] != places[:-1])]
    values, sums = np.zeros((2, len(places)), stored_values.dtype)
    counts = np.zeros(len(places), np.int8)
    values[np.searchsorted(places, stored)] = stored_values
    with np.errstate(invalid="ignore", over="ignore"):
        for neighbours in shifted:
            at = np.searchsorted(places, neighbours)
            sums[at] += stored_values
            counts[at] += 1
    row, col = real_rows[places // width], real_cols[places % width]
    wanted = (rows.start <= row) & (row < rows.stop) & (cols.start <= col) & (col < cols.stop)
    return Neighbourhoods(*(array[wanted] for array in (row, col, values, sums, counts)))


def _squeeze_axis(indices: Array) -> tuple[Array, Array]:
    """Renumber an axis to close its empty gaps. Returns the new indices and the inverse map."""
    distinct, inverse = np.unique(indices.astype(np.int64), return_inverse=True)
    new = np.cumsum(np.append(1, np.minimum(np.diff(distinct), 3)))
    real = np.empty(new[-1] + 2, np.int64)
    real[new - 1], real[new], real[new + 1] = distinct - 1, distinct, distinct + 1
    return new[inverse], real
