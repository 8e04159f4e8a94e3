"""Arithmetic cell by cell, between two matrices or with a number. Integers are exact."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.tile import magnitude
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import then
from raymr.kernels.compiled import Array
from raymr.sparse.block import rows_and_cols
from raymr.sparse.cells import ROW_MAJOR, Cells, Cut, common_base
from raymr.sparse.panels import row_blocks

Number = int | float | complex
# Floats are this far from telling whether a result fits 64 bits.
SURELY_FITS = 2.0**62


class Operation(NamedTuple):
    """`base` is the index base with which messages name a cell."""

    function: np.ufunc
    dtype: str
    base: int

    def apply(self, cells: Batch, left: Array, right: Array) -> Array:
        left, right = left.astype(self.dtype, copy=False), right.astype(self.dtype, copy=False)
        with np.errstate(all="ignore"):
            results = self.function(left, right)
        if self.dtype == "int64" and self._may_overflow(left, right):
            near = self.function(left.astype(float), right.astype(float))
            large = np.flatnonzero(np.abs(near) >= SURELY_FITS)
            exact = self.function(left[large].astype(object), right[large].astype(object))
            for place in large[exact != results[large].astype(object)][:1]:
                row, col = (int(ends[place]) + self.base for ends in rows_and_cols(cells))
                raise overflow_error(f"The cell {row},{col}")
        return results

    @staticmethod
    def _may_overflow(left: Array, right: Array) -> bool:
        return (magnitude(left) + 1) * (magnitude(right) + 1) >= SURELY_FITS


def overflow_error(what: str) -> InputError:
    return InputError(
        f"{what} overflows 64-bit integers. For floats, read the matrix with ",
        Flag("dtype", "float64"),
        ".",
    )


def combine_cells(
    function: np.ufunc, coordinator: ShuffleCoordinator, left: Cells, right: Cells
) -> Cells:
    """The cells that are not zero. Those of both sides meet in one shuffle by row."""
    if left.shape != right.shape:
        raise InputError(
            f"One matrix has the shape {left.shape}, and the other {right.shape}. If a file does "
            "not state its own, read it with ",
            Flag("shape"),
            ".",
        )
    dtype = np.result_type(left.dtype, right.dtype).name
    base = common_base([left, right])
    tasks = then(left.batches(), partial(_mark_side, dtype, False))
    tasks += then(right.batches(), partial(_mark_side, dtype, True))
    merge = partial(_merge_sides, Operation(function, dtype, 1 if base is None else base))
    blocks = row_blocks(coordinator, "route cells", tasks, left.shape[0], merge)
    return Cells.of_blocks(coordinator, blocks, left.shape, dtype)


def _mark_side(dtype: str, is_right: bool, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for cells in chunks:
        values = cells.numbers("value").astype(dtype, copy=False)
        yield cells.replace(value=values, is_right=np.full(len(cells), is_right, np.int8))


def _merge_sides(operation: Operation, cells: Batch) -> Batch:
    cells = ROW_MAJOR.sort(cells)
    rows, cols = rows_and_cols(cells)
    is_first = np.append(True, (rows[1:] != rows[:-1]) | (cols[1:] != cols[:-1]))
    merged = cells.pick(["row", "col"])[is_first]
    places = np.cumsum(is_first) - 1
    sides = np.zeros((2, len(merged)), operation.dtype)
    sides[cells.numbers("is_right"), places] = cells.numbers("value")
    values = operation.apply(merged, *sides)
    is_kept = values != 0
    if operation.function is np.multiply:  # an absent cell gives none, even with an infinity
        is_kept &= np.bincount(places) == 2
    return merged.replace(value=values)[is_kept]


def scale_cells(function: np.ufunc, number: Number, _: ShuffleCoordinator, cells: Cells) -> Cells:
    """Each stored cell, times the number or divided by it."""
    dtype = function(np.ones(1, cells.dtype), np.ones(1, type(number))).dtype.name
    if dtype == "int64" and not -(2**63) <= number.real < 2**63:
        raise overflow_error(f"The number {number}")
    step = partial(_scale, Operation(function, dtype, cells.base), number)
    cut = Cut.CELLS if cells.cut is Cut.CELLS else Cut.SORTED_CELLS
    return Cells(then(cells.batches(), step), cells.shape, dtype, cut)


def _scale(operation: Operation, number: Number, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for cells in chunks:
        numbers = np.broadcast_to(np.array(number, operation.dtype), len(cells))
        yield cells.replace(value=operation.apply(cells, cells.numbers("value"), numbers))
