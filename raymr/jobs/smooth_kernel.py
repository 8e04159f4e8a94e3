"""The smoothing rule on one tile: by shifted slices if it is dense, or else by stored cells."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.tile import magnitude
from raymr.kernels.compiled import Array

# Both ways add neighbours in this order, so floating-point means do not depend on the tiling.
NEIGHBOURS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
# Slices are faster once one cell in this many is stored.
DENSE_ENOUGH = 16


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
        return self._decide(values[1:-1, 1:-1], _ring_sums(values), self._inside(rows, cols))

    def stored(self, cells: Batch, rows: range, cols: range) -> Batch:
        """The result within these rows and columns, from the cells up to one further out."""
        rows, cols = _near(cells.row, rows), _near(cells.col, cols)
        cells = cells.replace(value=cells.value.astype(sum_type(cells.value)))
        dense = _size(rows) * _size(cols) <= DENSE_ENOUGH * len(cells)
        row, col, values, sums, counts = (_by_slices if dense else _by_cells)(cells, rows, cols)
        counts = self._inside(row, col) if self.absent_is_zero else counts
        result = Batch(row=row, col=col, value=self._decide(values, sums, counts))
        return result[result.value != 0] if self.absent_is_zero else result

    def _inside(self, rows: Array, cols: Array) -> Array:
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
        steps = _truncated(sums, divisors) - values
        return values + steps * (
            (abs(steps) > math.floor(min(self.threshold, 2**64))) & (counts > 0)
        )


def sum_type(values: Array) -> Any:
    """The narrowest type in which eight of these values add up exactly."""
    if values.dtype.kind == "f":
        return np.float64
    return np.promote_types(np.min_scalar_type(-8 * magnitude(values) - 1), np.int16)


def _truncated(sums: Array, divisors: Array) -> Array:
    """`//` rounds down, and floats divide exactly only while the sums are small."""
    if sums.itemsize <= 4:
        return np.divide(sums, divisors, dtype=np.result_type(sums, np.float32)).astype(sums.dtype)
    return np.sign(sums) * (abs(sums) // divisors.astype(sums.dtype))


def _size(numbers: range) -> int:
    return numbers.stop - numbers.start


def _near(own: Array, allowed: range) -> range:
    return range(max(allowed.start, int(own.min()) - 1), min(allowed.stop, int(own.max()) + 2))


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


def _by_slices(cells: Batch, rows: range, cols: range) -> tuple[Array, ...]:
    """For each cell that is stored or beside one: row, column, value, neighbours' sum and count."""
    shape = _size(rows) + 2, _size(cols) + 2
    values, stored = np.zeros(shape, cells.value.dtype), np.zeros(shape, np.int8)
    places = cells.row - np.int64(rows.start - 1), cells.col - np.int64(cols.start - 1)
    values[places], stored[places] = cells.value, 1
    counts = _ring_sums(stored)
    row, col = np.nonzero(wanted := counts + stored[1:-1, 1:-1] > 0)
    found = (array[wanted] for array in (values[1:-1, 1:-1], _ring_sums(values), counts))
    return row + rows.start, col + cols.start, *found


def _by_cells(cells: Batch, rows: range, cols: range) -> tuple[Array, ...]:
    """The same, at a cost that does not depend on the area."""
    (row, real_rows), (col, real_cols) = _squeezed(cells.row), _squeezed(cells.col)
    width = len(real_cols)
    order = np.argsort(own := row * width + col)
    own, own_values = own[order], cells.value[order]
    shifted = [own - (down * width + right) for down, right in NEIGHBOURS]
    places = np.sort(np.concatenate([own, *shifted]), kind="stable")  # merges the sorted runs
    places = places[np.append(True, places[1:] != places[:-1])]
    values, sums = np.zeros((2, len(places)), own_values.dtype)
    counts = np.zeros(len(places), np.int8)
    values[np.searchsorted(places, own)] = own_values
    with np.errstate(invalid="ignore", over="ignore"):
        for neighbours in shifted:
            sums[at := np.searchsorted(places, neighbours)] += own_values
            counts[at] += 1
    row, col = real_rows[places // width], real_cols[places % width]
    wanted = (rows.start <= row) & (row < rows.stop) & (cols.start <= col) & (col < cols.stop)
    return tuple(array[wanted] for array in (row, col, values, sums, counts))


def _squeezed(indices: Array) -> tuple[Array, Array]:
    """Renumber an axis to close its empty gaps. Returns the new indices and the inverse map."""
    own, inverse = np.unique(indices.astype(np.int64), return_inverse=True)
    new = np.cumsum(np.append(1, np.minimum(np.diff(own), 3)))
    real = np.empty(new[-1] + 2, np.int64)
    real[new - 1], real[new], real[new + 1] = own - 1, own, own + 1
    return new[inverse], real
