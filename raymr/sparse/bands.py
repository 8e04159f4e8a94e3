"""The right side of a very sparse product, cut by rows.

Column panels cost a look at every left cell for each panel, which grows with the square of the
input. From bands, a task copies just the rows that its cells meet into a panel of its own.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.paged import Paged
from raymr.engine.chunks import concat, runs
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Step, reduce_tasks, rows_of, then
from raymr.kernels.compiled import Array, Out, kernel, prefetch
from raymr.sparse.block import csr_of, size_as_cells
from raymr.sparse.pairing import Pairing
from raymr.sparse.panels import Panel, Select, build_panel, column_panel_count, column_panels
from raymr.sparse.weights import weigh

# Each task fetches all the bands. Beyond this many multiplications a cell, tasks are too many.
MAX_WORK_PER_CELL = 32
BYTES_PER_COPY = 32
# Sampling may miss this many left cells. If that could overload a task, count the work exactly.
MISSED_CELLS = 64


class Band(NamedTuple):
    """Labels a panel of consecutive whole rows."""

    first_row: int
    longest_row: int


class BandPairing(Pairing):
    gives_whole_rows = True

    def most_work(self, work_per_result: float) -> float:
        return _most_copied(self.coordinator)

    def step(self, multiply: Step, right: list[Shard]) -> Step:
        first_rows = np.array([band.label.first_row for band in right])
        return partial(_multiply_by_bands, multiply, first_rows)


def best_pairing(
    coordinator: ShuffleCoordinator, left: list[Shard], right: list[Shard], select: Select = None
) -> Pairing:
    """Pair two sides' row blocks through bands or column panels. `select` applies to the right.

    Both sides are held: the left is weighed before it is multiplied, and the right is read a
    second time if bands do not serve. The caller may release the right, unless it is also the left.
    """
    hold([*left, *right])
    if column_panel_count(coordinator, right) > 1:
        bands = _build_bands(coordinator, right, select)
        most = _most_copied(coordinator)
        has_hub = any(MISSED_CELLS * band.label.longest_row > most for band in bands)
        weights = weigh(coordinator, left, bands, exactly=has_hub)
        pairing = BandPairing(coordinator, left, bands, weights)
        works = pairing.segment_works
        if sum(works) <= MAX_WORK_PER_CELL * rows_of(left) and max(works, default=0) <= most:
            return pairing
        release(bands)
    panels = column_panels(coordinator, right, select)
    return Pairing(coordinator, left, panels, weigh(coordinator, left, panels))


def _most_copied(coordinator: ShuffleCoordinator) -> int:
    return coordinator.settings.memory_bytes // BYTES_PER_COPY


def _build_bands(
    coordinator: ShuffleCoordinator, blocks: list[Shard], select: Select
) -> list[Shard]:
    """They are held, since one stage reads them to weigh the work and others to do it."""
    limit = coordinator.settings.memory_bytes // 4
    groups = runs(blocks, limit, lambda block: size_as_cells([block]))
    tasks = then(reduce_tasks(groups, partial(build_panel, select)), _label_bands)
    return hold(coordinator.run("build bands", tasks))


def _label_bands(bands: Iterable[Panel]) -> Iterator[Labelled]:
    for band in bands:
        yield Labelled(Band(band.first_row, int(np.diff(band.csr.indptr).max())), band)


def _multiply_by_bands(
    multiply: Step, first_rows: Array, left: Fetched, bands: Fetched
) -> Iterable[Batch]:
    """Copy the row that each left cell meets into a new panel, and multiply by that."""
    cells = concat(left).to_batch()
    paged = Paged(first_rows, cells.numbers("col"))
    met = [_copy_rows(bands[number], rows) for number, rows in paged.by_page.items()]
    sizes, parts, ranges, largest = zip(*met, strict=True)
    copied = concat(parts)
    offsets = np.cumsum(np.concatenate([[0], *sizes]))
    csr = csr_of(copied.numbers("value"), copied.numbers("col"), offsets)
    col_range = range(min(cols.start for cols in ranges), max(cols.stop for cols in ranges))
    bound = max(largest, key=lambda value: (value != value, value))  # a NaN must not get lost
    panel = Panel(0, None, csr, col_range, bound)
    return multiply(cells.replace(inner=paged.way_back), [panel] if len(panel) else [])


def _copy_rows(band: Panel, rows: Array) -> tuple[Array, Batch, range, float]:
    """The rows' lengths and cells, and the band's bounds, so that the band can leave memory."""
    starts, ends = band.spans(rows)
    cols = _take_spans(band.csr.indices, starts, ends)
    if band.csr.dtype == bool:
        values = np.ones(len(cols), bool)
    else:
        values = _take_spans(band.csr.data, starts, ends)
    cells = Batch(col=cols, value=values)
    return ends - starts, cells, band.col_range, band.largest


def _take_spans(column: Array, starts: Array, ends: Array) -> Array:
    copy = np.empty(ends.sum() - starts.sum(), column.dtype)
    _copy_spans(column, starts, ends, copy)
    return copy


@kernel
def _copy_spans(column: Array, starts: Array, ends: Array, copy: Out) -> None:
    done = 0
    for span in range(len(starts)):
        prefetch(column, starts[min(span + 16, len(starts) - 1)])
        at = starts[span]
        while at < ends[span]:
            copy[np.uint64(done)] = column[np.uint64(at)]
            at, done = at + 1, done + 1
