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
        return partial(_with_own_panel, multiply, np.array([b.label.first_row for b in right]))


def best_pairing(
    coordinator: ShuffleCoordinator, left: list[Shard], right: list[Shard], select: Select = None
) -> Pairing:
    """Through bands or column panels, from two sides' row blocks. `select` is for the right."""
    if column_panel_count(coordinator, right) > 1:
        bands, most = _bands(coordinator, right, select), _most_copied(coordinator)
        has_hub = any(MISSED_CELLS * band.label.longest_row > most for band in bands)
        pairing = BandPairing(
            coordinator, left, bands, weigh(coordinator, left, bands, exactly=has_hub)
        )
        works, cells = pairing.segment_works, rows_of(left)
        if sum(works) <= MAX_WORK_PER_CELL * cells and max(works, default=0) <= most:
            return pairing
        release(bands)
    panels = column_panels(coordinator, right, select)
    return Pairing(coordinator, left, panels, weigh(coordinator, left, panels))


def _most_copied(coordinator: ShuffleCoordinator) -> int:
    return coordinator.settings.memory_bytes // BYTES_PER_COPY


def _bands(coordinator: ShuffleCoordinator, blocks: list[Shard], select: Select) -> list[Shard]:
    groups = runs(blocks, coordinator.settings.memory_bytes // 4, lambda own: size_as_cells([own]))
    tasks = then(reduce_tasks(groups, partial(build_panel, select)), _labelled)
    return hold(coordinator.run("build bands", tasks))


def _labelled(bands: Iterable[Panel]) -> Iterator[Labelled]:
    for band in bands:
        yield Labelled(Band(band.first_row, int(np.diff(band.csr.indptr).max())), band)


def _with_own_panel(
    multiply: Step, first_rows: Array, left: Fetched, bands: Fetched
) -> Iterable[Batch]:
    """The panel has a row for each left cell."""
    cells = concat(left).to_batch()
    paged = Paged(first_rows, cells.col)
    met = [_rows_of(bands[number], rows) for number, rows in paged.by_page.items()]
    sizes, parts, ranges, largest = zip(*met, strict=True)
    copied, offsets = concat(parts), np.cumsum(np.concatenate([[0], *sizes]))
    col_range = range(min(own.start for own in ranges), max(own.stop for own in ranges))
    bound = max(largest, key=lambda own: (own != own, own))  # a NaN must not get lost
    panel = Panel(0, None, csr_of(copied.value, copied.col, offsets), col_range, bound)
    return multiply(cells.replace(inner=paged.way_back), [panel] if len(panel) else [])


def _rows_of(band: Panel, rows: Array) -> tuple[Array, Batch, range, float]:
    """Their lengths and cells, and the band's bounds. The band itself can then leave memory."""
    starts, ends = band.spans(rows)
    cols, values = _spanned(band.csr.indices, starts, ends), band.csr.data
    values = np.ones(len(cols), bool) if values.dtype == bool else _spanned(values, starts, ends)
    cells = Batch(col=cols, value=values)
    return ends - starts, cells, band.col_range, band.largest


def _spanned(column: Array, starts: Array, ends: Array) -> Array:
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
