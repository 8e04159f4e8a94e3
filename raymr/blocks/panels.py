"""Cutting a sparse matrix, by shuffle, into row panels and column panels.

Cells are batches with a `row`, a `col` and perhaps a `value`. A row panel is such a batch, sorted,
with whole rows. A column panel holds a range of columns, ready for looking up rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.tile import magnitude
from raymr.engine.chunks import concat
from raymr.engine.compiled import Array, Out, kernel, prefetch
from raymr.engine.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.partitioners import RangePartitioner
from raymr.engine.ranges import RangeShuffle
from raymr.engine.reducer import Fetched
from raymr.engine.sampling import quantiles, sample_of
from raymr.engine.task import Labelled, Shard, Step, Task, keep, reduce_tasks, size_of, then

# Rows are found by position if the panel has at least one cell for this many of them.
MAX_ROWS_PER_CELL = 4

# Sorts a range of rows, and deals with repeated cells.
Tidy = Callable[[Batch], Batch]
# Keeps some of the cells.
Select = Callable[[Batch], Batch] | None


def row_panels(
    coordinator: ShuffleCoordinator, name: str, tasks: list[Task], height: int, tidy: Tidy
) -> list[Shard]:
    """For cells whose rows are all below `height`."""
    count = coordinator.sizes.partition_count(2 * sum(task.size for task in tasks))
    bounds = Batch(row=np.unique([height * n // count for n in range(1, count)]).astype(np.int64))
    ranges = RangeShuffle(coordinator, by("row")).by_guess(name, tasks, bounds)
    return tidy_panels(coordinator, ranges, tidy)


def tidy_panels(coordinator: ShuffleCoordinator, ranges: Partitions, tidy: Tidy) -> list[Shard]:
    return keep(coordinator.run("sort rows", reduce_tasks(ranges, partial(_tidied, tidy))))


def _tidied(tidy: Tidy, chunks: Iterable[Batch]) -> Iterator[Labelled]:
    if len(cells := tidy(concat(chunks))):
        yield Labelled(sample_of(cells), cells)


def column_panel_count(
    coordinator: ShuffleCoordinator, panels: list[Shard], growth: float = 1
) -> int:
    return math.ceil(2 * growth * size_of(panels) / coordinator.settings.memory_bytes)


def column_panels(
    coordinator: ShuffleCoordinator,
    panels: list[Shard],
    select: Select = None,
    finish: Step = iter,
    growth: float = 1,
) -> list[Shard]:
    """As few as fit an actor's memory, from row panels, or from the cells that `select` keeps.

    `finish` may turn each into another form, up to `growth` times the size.
    """
    ranges = [panels]
    if (count := column_panel_count(coordinator, panels, growth)) > 1:
        partitioner = RangePartitioner(by("col"), quantiles(panels, by("col"), count))
        ranges = coordinator.route("cut columns", coordinator.read(panels), partitioner)
    tasks = reduce_tasks(ranges, partial(build_panel, select))
    return keep(coordinator.run("build panels", then(tasks, finish)))


@dataclass(frozen=True)
class ColumnPanel:
    """The cells of the nth row are `offsets[n]` up to `offsets[n + 1]`.

    The nth row is `rows[n]`, or `first_row + n` if there is no `rows`.
    """

    first_row: int
    rows: Array | None
    offsets: Array
    cols: Array
    values: Array | None
    col_range: range
    largest: float  # absolute value

    def __len__(self) -> int:
        return len(self.cols)

    @property
    def nbytes(self) -> int:
        arrays = self.rows, self.offsets, self.cols, self.values
        return sum(array.nbytes for array in arrays if array is not None)

    def spans(self, rows: Array) -> tuple[Array, Array]:
        """Where each of these rows starts and ends. One that is not here is empty."""
        first = self.first_row
        if self.rows is not None:
            order = by("row").argsort(Batch(row=rows))  # searching in order stays in the cache
            places = np.empty_like(order)
            places[order] = np.searchsorted(self.rows, rows[order])
            rows, first = np.where(self.rows.take(places, mode="clip") == rows, places, -1), 0
        starts, ends = np.empty((2, len(rows)), np.int64)
        _spans(self.offsets, rows.astype(np.int64, copy=False), first, starts, ends)
        return starts, ends


def row_offsets(rows: Array) -> Array:
    """Where each run of equal numbers starts, and where the last one ends."""
    return np.concatenate([[0], np.flatnonzero(rows[1:] != rows[:-1]) + 1, [len(rows)]])


def build_panel(select: Select, chunks: Fetched) -> Iterator[ColumnPanel]:
    parts = [part for part in map(select or (lambda cells: cells), chunks) if len(part)]
    if not parts:
        return
    cols = np.concatenate([part.col for part in parts])
    values = np.concatenate([part.value for part in parts]) if "value" in parts[0].columns else None
    first, last = int(parts[0].row[0]), int(parts[-1].row[-1])
    rows: Any = None
    offsets: Array
    if last - first < MAX_ROWS_PER_CELL * len(cols):
        offsets = np.zeros(last - first + 2, np.int32 if len(cols) < 2**31 else np.int64)
        for part in parts:
            _count_rows(part.row, first, offsets)
        np.cumsum(offsets, out=offsets)
    else:
        offsets = row_offsets(rows := np.concatenate([part.row for part in parts]))
        rows = rows[offsets[:-1]]
    col_range = range(int(cols.min()), int(cols.max()) + 1)
    largest = 0 if values is None else magnitude(values)
    yield ColumnPanel(first, rows, offsets, cols, values, col_range, largest)


@kernel
def _count_rows(rows: Array, first: int, offsets: Out) -> None:
    for at in range(len(rows)):
        offsets[rows[at] - first + 1] += 1


@kernel
def _spans(offsets: Array, rows: Array, first: int, starts: Out, ends: Out) -> None:
    for at in range(len(rows)):
        coming = rows[min(at + 32, len(rows) - 1)] - first
        prefetch(offsets, min(max(0, coming), len(offsets) - 1))
        row = rows[at] - first
        starts[at], ends[at] = (
            (offsets[row], offsets[row + 1]) if 0 <= row < len(offsets) - 1 else (0, 0)
        )
