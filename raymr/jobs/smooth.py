"""Neighbour smoothing: a stencil on tiles, whose one-cell halos travel through the shuffle."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import Annotated, Any, Literal

import numpy as np

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.tile import Tile, compact
from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.sampling import quantiles
from raymr.engine.task import Shard, Task, size_of, then
from raymr.io.matrices.options import MatrixOptions
from raymr.jobs.smooth_kernel import Stencil, sum_type
from raymr.kernels.compiled import Array
from raymr.sparse.block import rows_and_cols, size_as_cells
from raymr.sparse.cells import Cells, Cut
from raymr.sparse.matrix import Matrix, read_matrix

Threshold = Annotated[float, "replace a cell that is further than this from its neighbours' mean"]
Absent = Annotated[Literal["skip", "zero"], "whether absent neighbours are left out or count as 0"]

# The arrays of a stencil on this many cells fit the CPU's cache.
CELLS_PER_STEP = 2**16
# Each step also handles the rows above and below it.
MIN_STEP_ROWS = 8
# A stored cell may bring eight more, each with several arrays.
SPARSE_GROWTH = 64


def smooth(
    matrix: Annotated[object, "a matrix file"],
    *,
    threshold: Threshold = 3,
    absent: Absent = "skip",
    shape: Annotated[tuple[int, int] | None, "rows and columns (default: from the file)"] = None,
    **options: Annotated[Any, MatrixOptions],  # noqa: ANN401
) -> Matrix:
    """Replace each cell that stands out by the mean of its stored neighbours.

    Example: raymr smooth heights.npy --threshold 10 -o smoothed.npy
    """
    require_at_least(0, threshold=threshold)
    if absent not in ("skip", "zero"):
        raise InputError(Flag("absent"), f" is skip or zero, not {absent!r}.")
    return read_matrix(matrix, shape, **options).changed(
        ["send each tile's rim to its neighbours", "smooth the tiles"],
        partial(_plan_smoothing, threshold, absent == "zero"),
    )


def _plan_smoothing(
    threshold: float, absent_is_zero: bool, coordinator: ShuffleCoordinator, cells: Cells
) -> Cells:
    if cells.dtype == "complex128":
        raise InputError("smooth takes real numbers, but this matrix is complex.")
    stencil = Stencil(cells.shape, threshold, absent_is_zero)
    if cells.cut is Cut.TILES:
        return _plan_dense(coordinator, cells, stencil)
    return _plan_sparse(coordinator, cells, stencil)


def _plan_dense(coordinator: ShuffleCoordinator, cells: Cells, stencil: Stencil) -> Cells:
    shards = coordinator.run("read", then(cells.tasks, _add_rims))
    bodies, rims = shards[0::2], shards[1::2]
    tasks = []
    for n, body in enumerate(bodies):
        above = [rims[n - 1].part(1, 2)] if n > 0 else []
        below = [rims[n + 1].part(0, 1)] if n + 1 < len(rims) else []
        inputs = [body], above, below
        tasks.append(Task(f"tile {n}", partial(_smooth_tile, stencil), inputs, body.nbytes))
    result = Cells(tasks, cells.shape, cells.dtype, Cut.TILES)
    if stencil.absent_is_zero:
        return Cells(
            then(result.batches(), _drop_zeros), cells.shape, cells.dtype, Cut.SORTED_CELLS
        )
    return result


def _add_rims(tiles: Iterable[Tile]) -> Iterator[Tile | Array]:
    """Each tile is followed by its rim, which is its first and its last row."""
    for tile in tiles:
        values = compact(tile.values)
        yield Tile(tile.top, values)
        yield values[[0, -1]]


def _smooth_tile(
    stencil: Stencil, body: Iterable[Tile], above: Iterable[Array], below: Iterable[Array]
) -> Iterator[Tile]:
    (tile,) = body
    edge = np.zeros_like(tile.values[:1])
    rows = np.concatenate([next(iter(above), edge), tile.values, next(iter(below), edge)])
    kind = sum_type(rows)
    result = np.empty(tile.values.shape, rows.dtype)
    for band in Tile(0, result).bands(max(CELLS_PER_STEP, MIN_STEP_ROWS * rows.shape[1])):
        framed = np.zeros((len(band) + 2, rows.shape[1] + 2), kind)
        framed[:, 1:-1] = rows[band.top : band.top + len(framed)]
        band.values[:] = stencil.full(framed, tile.top + band.top)
    yield Tile(tile.top, result)


def _drop_zeros(chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (cells[cells.numbers("value") != 0] for cells in chunks)


def _plan_sparse(coordinator: ShuffleCoordinator, cells: Cells, stencil: Stencil) -> Cells:
    blocks = cells.row_blocks(coordinator)
    if not blocks:
        return Cells([], cells.shape, cells.dtype)
    grid = _choose_grid(coordinator, blocks)
    batches = Cells.of_blocks(coordinator, blocks, cells.shape, cells.dtype).batches()
    partitions = coordinator.route("send halos", then(batches, grid.add_halos), grid)
    step = partial(_smooth_cells, stencil, cells.dtype)
    tasks = [
        Task(f"tile {n}", partial(step, *ranges), [shards], size_of(shards))
        for n, (shards, ranges) in enumerate(zip(partitions, grid.ranges(cells.shape), strict=True))
        if shards
    ]
    cut = Cut.CELLS if len(grid.col_cuts) else Cut.SORTED_CELLS
    return Cells(tasks, cells.shape, cells.dtype, cut)


def _choose_grid(coordinator: ShuffleCoordinator, blocks: list[Shard]) -> "Grid":
    """Tiles with about equal numbers of stored cells, judged by the blocks' samples."""
    tile_bytes = min(coordinator.settings.memory_bytes / SPARSE_GROWTH, 2 * MB)
    count = max(coordinator.settings.partitions or 1, math.ceil(size_as_cells(blocks) / tile_bytes))
    row_bounds = quantiles(blocks, by("row"), count).numbers("row")
    row_cuts, repeats = np.unique(row_bounds, return_counts=True)
    # Columns are cut too only where there are too few rows, or one would keep the others waiting.
    longest = int(repeats.max(initial=1))
    for_longest = min(longest, math.ceil(2 * coordinator.workers * longest / count))
    strips = max(count // (len(row_cuts) + 1), for_longest)
    col_cuts = np.unique(quantiles(blocks, by("col"), strips).numbers("col"))
    return Grid(row_cuts.astype(np.int64), col_cuts.astype(np.int64))


def _smooth_cells(
    stencil: Stencil, dtype: str, rows: range, cols: range, chunks: Iterable[Batch]
) -> Iterator[Batch]:
    if rows and cols:
        result = stencil.stored(concat(chunks), rows, cols)
        yield result.replace(value=result.numbers("value").astype(dtype))


@dataclass(frozen=True)
class Grid:
    """Tiles, numbered row by row. As a partitioner, it reads the number that `add_halos` gave."""

    row_cuts: Array
    col_cuts: Array

    @property
    def count(self) -> int:
        return (len(self.row_cuts) + 1) * (len(self.col_cuts) + 1)

    def __call__(self, chunk: Batch) -> Array:
        return chunk.numbers("tile")

    def ranges(self, shape: tuple[int, int]) -> Iterable[tuple[range, ...]]:
        axes = zip((self.row_cuts, self.col_cuts), shape, strict=True)
        return product(
            *([range(*span) for span in pairwise([0, *cuts.tolist(), size])] for cuts, size in axes)
        )

    def add_halos(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        """Each cell for its own tile, and again for each tile that it borders on."""
        for cells in chunks:
            rows, cols = rows_and_cols(cells)
            sides = _intervals(self.row_cuts, rows), _intervals(self.col_cuts, cols)
            for (down, new_row), (across, new_col) in product(*sides):
                tiles = (down * (len(self.col_cuts) + 1) + across).astype(np.int32)
                yield cells.replace(tile=tiles)[new_row & new_col]


def _intervals(cuts: Array, indices: Array) -> list[tuple[Array, Array]]:
    """The interval of each index and of its two neighbours, with masks of those that are new."""
    home, before, after = (np.searchsorted(cuts + shift, indices, "right") for shift in (0, 1, -1))
    return [(home, np.ones(len(home), bool)), (before, before != home), (after, after != home)]
