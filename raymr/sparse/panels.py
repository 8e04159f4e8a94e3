"""Cutting a sparse matrix, by shuffle, into row blocks and column panels.

A row block has whole rows, in order. A panel is as large as an actor can hold, and is the side of
a product in which rows are looked up.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by, search_numbers
from raymr.columns.tile import magnitude
from raymr.engine.chunks import concat, runs
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.sampling import quantiles, sample_of
from raymr.engine.task import Labelled, Shard, Step, Task, reduce_tasks, rows_of, then
from raymr.kernels.compiled import Array, Out, kernel, prefetch
from raymr.sparse.block import Block, bytes_of, size_as_cells, stack_blocks

# Rows are found by position if the panel has at least one cell for this many of them.
MAX_ROWS_PER_CELL = 4
# A wide panel leaves room for a few numbers about each of its columns.
BYTES_PER_COLUMN = 16

# Sorts the cells of a range of rows, and merges or refuses those that are repeated.
Tidy = Callable[[Batch], Batch]
# Keeps some of the cells.
Select = Callable[[Batch], Batch] | None


def row_blocks(
    coordinator: ShuffleCoordinator, name: str, tasks: list[Task], height: int, tidy: Tidy
) -> list[Shard]:
    """Shuffle cells, which may come in any order, into the row blocks of a matrix of `height`."""
    count = coordinator.sizes.partition_count(2 * sum(task.size for task in tasks))
    bounds = Batch(row=np.unique([height * n // count for n in range(1, count)]).astype(np.int64))
    ranges = RangeShuffle(coordinator, by("row")).by_guess(name, tasks, bounds)
    return tidy_blocks(coordinator, ranges, tidy)


def tidy_blocks(coordinator: ShuffleCoordinator, ranges: Partitions, tidy: Tidy) -> list[Shard]:
    return coordinator.run("sort rows", reduce_tasks(ranges, partial(_tidy_range, tidy)))


def _tidy_range(tidy: Tidy, chunks: Iterable[Batch]) -> Iterator[Labelled]:
    cells = tidy(concat(chunks))
    if len(cells):
        yield as_row_block(cells)


def as_row_block(cells: Batch) -> Labelled:
    """Its label is a sample of the cells, which starts with the first one."""
    return Labelled(concat([cells[:1], sample_of(cells)]), Block.of(cells))


def first_row(block: Shard) -> int:
    return int(block.label.numbers("row")[0])


def column_panel_count(coordinator: ShuffleCoordinator, blocks: list[Shard]) -> int:
    return math.ceil(2 * size_as_cells(blocks) / coordinator.settings.memory_bytes)


def column_panels(
    coordinator: ShuffleCoordinator, blocks: list[Shard], select: Select = None
) -> list[Shard]:
    """As few as fit an actor's memory, from row blocks, or from the cells that `select` keeps."""
    ranges = _column_ranges(coordinator, blocks, column_panel_count(coordinator, blocks))
    return _build_panels(coordinator, reduce_tasks(ranges, partial(build_panel, select)))


def wide_panels(
    coordinator: ShuffleCoordinator,
    blocks: list[Shard],
    width: int,
    finish: Step,
    select: Select = None,
) -> list[Shard]:
    """Panels cut by rows, and by columns only if `width` columns are too many for an actor.

    Looking up a row costs cache misses in each panel that has a part of it, so rows stay whole.
    `finish` turns each panel into the form that the job needs.
    """
    needed = math.ceil(BYTES_PER_COLUMN * width / coordinator.settings.memory_bytes)
    count = min(needed, column_panel_count(coordinator, blocks))
    groups: Partitions = []
    for shards in filter(None, _column_ranges(coordinator, blocks, count)):
        cells = rows_of(shards) / column_panel_count(coordinator, shards)
        groups += runs(shards, cells, lambda shard: shard.rows)
    tasks = reduce_tasks(groups, partial(build_panel, select))
    return _build_panels(coordinator, then(tasks, finish))


def _build_panels(coordinator: ShuffleCoordinator, tasks: list[Task]) -> list[Shard]:
    """They are held, since one stage reads them to weigh the work and others to do it."""
    return hold(coordinator.run("build panels", tasks))


def _column_ranges(coordinator: ShuffleCoordinator, blocks: list[Shard], count: int) -> Partitions:
    if count <= 1:
        return [blocks]
    partitioner = ByColumn(quantiles(blocks, by("col"), count).numbers("col"))
    return coordinator.route("cut columns", coordinator.read(blocks), partitioner)


@dataclass(frozen=True)
class ByColumn:
    bounds: Array

    @property
    def count(self) -> int:
        return len(self.bounds) + 1

    def __call__(self, chunk: Block) -> Array:
        return search_numbers(self.bounds, chunk.csr.indices)


@dataclass(frozen=True)
class Panel:
    """Row n of `csr` is row `rows[n]` of the matrix, or `first_row + n` if there is no `rows`."""

    first_row: int
    rows: Array | None
    csr: csr_array
    col_range: range
    largest: float  # the largest absolute value

    def __len__(self) -> int:
        return len(self.csr.indices)

    @property
    def nbytes(self) -> int:
        return bytes_of(self.csr) + (0 if self.rows is None else self.rows.nbytes)

    def spans(self, rows: Array) -> tuple[Array, Array]:
        """Where each of these rows starts and ends. One that is not here is empty."""
        first = self.first_row
        if self.rows is not None:
            order = by("row").argsort(Batch(row=rows))  # searching in order stays in the cache
            places = np.empty_like(order)
            places[order] = np.searchsorted(self.rows, rows[order])
            rows = np.where(self.rows.take(places, mode="clip") == rows, places, -1)
            first = 0
        starts, ends = np.empty((2, len(rows)), np.int64)
        _find_spans(self.csr.indptr, rows.astype(np.int64, copy=False), first, starts, ends)
        return starts, ends


def build_panel(select: Select, blocks: Iterable[Block]) -> Iterator[Panel]:
    if select:
        blocks = (Block.of(select(block.to_batch())) for block in blocks)
    parts = list(filter(len, blocks))
    if not parts:
        return
    first, stop = int(parts[0].rows[0]), int(parts[-1].rows[-1]) + 1
    if stop - first > MAX_ROWS_PER_CELL * sum(map(len, parts)):
        whole = concat(parts)
        rows, csr = whole.rows, whole.csr
    else:
        rows = None
        csr = stack_blocks(parts, range(first, stop))
    col_range = range(int(csr.indices.min()), int(csr.indices.max()) + 1)
    yield Panel(first, rows, csr, col_range, magnitude(csr.data))


@kernel
def _find_spans(offsets: Array, rows: Array, first: int, starts: Out, ends: Out) -> None:
    for at in range(len(rows)):
        coming = rows[min(at + 32, len(rows) - 1)] - first
        prefetch(offsets, min(max(0, coming), len(offsets) - 1))
        row = rows[at] - first
        starts[at], ends[at] = (
            (offsets[row], offsets[row + 1]) if 0 <= row < len(offsets) - 1 else (0, 0)
        )
