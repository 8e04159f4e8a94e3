"""Sums of a matrix's cells, which come to the driver as a vector. Integers are exact."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.key_index import number_groups
from raymr.engine.chunks import resized
from raymr.engine.context import memory
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Task, then
from raymr.kernels.compiled import Array
from raymr.sparse.cells import Cells
from raymr.sparse.cellwise import Operation, overflow_error

AXES = "row", "col"
# An integer is added as two halves, so that no partial sum can overflow, in whatever order.
HALF_BITS = 32
LOW_HALF = 2**HALF_BITS - 1


def sum_cells(
    coordinator: ShuffleCoordinator, cells: Cells, kept: int | None, vector: Array | None = None
) -> Array:
    """A sum for each row if axis 0 is `kept`, for each column if axis 1 is, or else just one.

    With a `vector`, each cell is first multiplied by its entry along the other axis.
    """
    dtype = cells.dtype
    tasks = cells.batches()
    if vector is not None:
        assert kept is not None
        if len(vector) != cells.shape[1 - kept]:
            raise InputError(
                f"The matrix has the shape {cells.shape}, so the vector needs "
                f"{cells.shape[1 - kept]:,} entries, not {len(vector):,}."
            )
        dtype = np.result_type(dtype, vector.dtype).name
        loaded = coordinator.run("load", [Task("the vector", lambda: [vector], on_driver=True)])
        product = Operation(np.multiply, dtype, cells.base)
        tasks = then(tasks, partial(_times_vector, product, AXES[1 - kept]), loaded)
    tasks = then(tasks, partial(_partial_sums, dtype, None if kept is None else AXES[kept]))
    highs, lows = np.zeros((2, 1 if kept is None else cells.shape[kept]), dtype)
    for sums in coordinator.chunks("sum", tasks):
        lows[sums.numbers("place")] += sums.numbers("low")
        if dtype == "int64":
            highs[sums.numbers("place")] += sums.numbers("high")
    return _joined(highs, lows) if dtype == "int64" else lows


def _times_vector(
    product: Operation, axis: str, chunks: Iterable[Batch], vector: Fetched
) -> Iterator[Batch]:
    for cells in filter(len, chunks):
        entries = vector[0].take(cells.numbers(axis))
        yield cells.replace(value=product.apply(cells, cells.numbers("value"), entries))


def _partial_sums(dtype: str, axis: str | None, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for cells in resized(chunks, memory() // 16):
        keys = cells.numbers(axis) if axis else np.zeros(len(cells), np.int32)
        groups, firsts = number_groups([keys])
        values = cells.numbers("value").astype(dtype, copy=False)
        if dtype != "int64":
            yield Batch(place=keys[firsts], low=_add_up(values, groups, len(firsts)))
            continue
        high = _add_up(values >> HALF_BITS, groups, len(firsts))
        low = _add_up(values & LOW_HALF, groups, len(firsts))
        yield Batch(place=keys[firsts], high=high + (low >> HALF_BITS), low=low & LOW_HALF)


def _add_up(values: Array, groups: Array, count: int) -> Array:
    sums = np.zeros(count, values.dtype)
    np.add.at(sums, groups, values)
    return sums


def _joined(highs: Array, lows: Array) -> Array:
    highs = highs + (lows >> HALF_BITS)
    if (highs != highs.astype(np.int32)).any():
        raise overflow_error("A sum of the matrix's cells")
    return highs << HALF_BITS | lows & LOW_HALF
