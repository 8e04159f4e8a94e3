"""Sparse matrix multiplication, with or without smoothing first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from raymr.base.arguments import require_whole
from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.tile import Tile
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task
from raymr.io.matrices.options import MatrixOptions
from raymr.jobs import smooth as smoothing
from raymr.jobs.smooth import Absent, Threshold
from raymr.kernels.compiled import Array
from raymr.sparse.cells import Cells, Cut
from raymr.sparse.matrix import Matrix, read_matrix

CELLS_PER_TILE = 2**21
MAX_DENSE_CELLS, MAX_DENSE_WIDTH = 10**11, 10**8


def matmul(
    left: Annotated[Any, "the left matrix's file"],
    right: Annotated[Any, "the right matrix's file"],
    *,
    smooth: Annotated[bool, "smooth both sides first"] = False,
    threshold: Threshold = 3,
    absent: Absent = "skip",
    shape: Annotated[tuple[int, int, int] | None, "M N L: the sides are M by N and N by L"] = None,
    transpose: Annotated[Literal["left", "right"] | None, "transpose one side first"] = None,
    top: Annotated[int | None, "keep each row's N largest non-zero cells"] = None,
    at_least: Annotated[float | None, "keep the cells that are at least this large"] = None,
    dense: Annotated[bool, "write the zeros too"] = False,
    **options: Annotated[Any, MatrixOptions],
) -> Matrix:
    """The product of two matrices. Integers are exact, or the run stops.

    Example: raymr matmul a.mtx b.mtx --smooth -o product.mtx
    """
    if transpose not in (None, "left", "right") or (shape is not None and len(shape) != 3):
        raise InputError("--transpose is left or right, and --shape takes three numbers: M N L.")
    require_whole(1, top=top)
    if at_least != at_least:
        raise InputError("--at-least takes a number, not NaN.")
    first, comma, second = (options.get("layout") or "").partition(",")

    def side(name: str, matrix: Any, own: Any, layout: str) -> Matrix:
        own = own[::-1] if own and transpose == name else own
        read = read_matrix(matrix, own, **options | {"layout": layout.strip() or None})
        read = smoothing.smooth(read, threshold=threshold, absent=absent) if smooth else read
        return read.T if transpose == name else read

    a = side("left", left, shape and shape[:2], first)
    b = side("right", right, shape and shape[1:], second if comma else first)
    product = a.times(b, top, at_least)
    return product.changed(["fill in the zeros"], with_zeros) if dense else product


@dataclass(frozen=True)
class ByRow:
    height: int
    count: int

    def __call__(self, chunk: Batch) -> Array:
        return chunk.row.astype(np.int64) // self.height


def with_zeros(coordinator: ShuffleCoordinator, cells: Cells) -> Cells:
    height, width = cells.shape
    if height * width > MAX_DENSE_CELLS or width > MAX_DENSE_WIDTH:
        raise InputError(f"A result of {height} by {width} is too large for --dense. Drop it.")
    step = max(1, min(CELLS_PER_TILE, coordinator.sizes.partition_limit // 8) // max(width, 1))
    tops = range(0, height if width else 0, step)
    partitions = coordinator.route("multiply", cells.tasks, ByRow(step, len(tops)))
    tasks = [
        Task(
            f"rows from {top}",
            partial(tile_of, top, (min(step, height - top), width), cells.dtype),
            [shards],
        )
        for top, shards in zip(tops, partitions, strict=True)
    ]
    return Cells(tasks, cells.shape, cells.dtype, Cut.TILES)


def tile_of(
    top: int, shape: tuple[int, int], dtype: str, chunks: Iterable[Batch]
) -> Iterator[Tile]:
    values = np.zeros(shape, dtype)
    for cells in chunks:
        values[cells.row - np.int64(top), cells.col] = cells.value
    yield Tile(top, values)
