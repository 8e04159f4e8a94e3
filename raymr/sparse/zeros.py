"""Filling in a sparse matrix's zeros, which turns it into tiles."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.tile import Tile
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task
from raymr.kernels.compiled import Array
from raymr.sparse.block import rows_and_cols
from raymr.sparse.cells import Cells, Cut, Shape

CELLS_PER_TILE = 2**21
MAX_DENSE_CELLS = 10**11
MAX_DENSE_WIDTH = 10**8


@dataclass(frozen=True)
class ByRow:
    """Partitions of `height` consecutive rows."""

    height: int
    count: int

    def __call__(self, chunk: Batch) -> Array:
        return chunk.numbers("row").astype(np.int64) // self.height


def fill_in_zeros(coordinator: ShuffleCoordinator, cells: Cells) -> Cells:
    height, width = cells.shape
    if height * width > MAX_DENSE_CELLS or width > MAX_DENSE_WIDTH:
        raise InputError(
            f"A result of {height} by {width} is too large for ", Flag("dense", True), ". Drop it."
        )
    step = max(1, min(CELLS_PER_TILE, coordinator.sizes.partition_limit // 8) // max(width, 1))
    tops = range(0, height if width else 0, step)
    partitions = coordinator.route("multiply", cells.tasks, ByRow(step, len(tops)))
    tasks = [
        Task(
            f"rows from {top}",
            partial(_fill_tile, top, (min(step, height - top), width), cells.dtype),
            [shards],
        )
        for top, shards in zip(tops, partitions, strict=True)
    ]
    return Cells(tasks, cells.shape, cells.dtype, Cut.TILES)


def _fill_tile(top: int, shape: Shape, dtype: str, chunks: Iterable[Batch]) -> Iterator[Tile]:
    values = np.zeros(shape, dtype)
    for cells in chunks:
        rows, cols = rows_and_cols(cells)
        values[rows - np.int64(top), cols] = cells.numbers("value")
    yield Tile(top, values)
