"""The right side of a very sparse product, cut by rows.

Column panels cost a look at every left cell for each panel, which grows with the square of the
input. From bands, a task copies just the rows that its cells meet into a panel of its own.
"""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from raymr.blocks.pages import Paged
from raymr.blocks.panels import ColumnPanel, Select, build_panel
from raymr.columns.batch import Batch
from raymr.engine.chunks import concat, runs
from raymr.engine.compiled import Array, Out, kernel, prefetch
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.reducer import Reducer
from raymr.engine.task import Labelled, Shard, keep, reduce_tasks, then


def row_bands(coordinator: ShuffleCoordinator, panels: list[Shard], select: Select) -> list[Shard]:
    """Panels of consecutive whole rows, each labelled with its first row."""
    groups = runs(panels, coordinator.settings.memory_bytes // 4, lambda panel: panel.nbytes)
    tasks = then(reduce_tasks(groups, partial(build_panel, select)), _labelled)
    return keep(coordinator.run("build bands", tasks))


def _labelled(bands: Iterable[ColumnPanel]) -> Iterator[Labelled]:
    return (Labelled(band.first_row, band) for band in bands)


def own_panel(first_rows: Array, cells: Batch, bands: Reducer) -> tuple[Batch, list[ColumnPanel]]:
    """A panel with a row for each cell, and the cells with that row as their `inner`."""
    paged = Paged(first_rows, cells.col)
    met = [_rows_of(bands[number], paged.places(number)) for number in paged.pages]
    sizes, parts, ranges, largest = zip(*met, strict=True)
    copied, offsets = concat(parts), np.cumsum(np.concatenate([[0], *sizes]))
    col_range = range(min(own.start for own in ranges), max(own.stop for own in ranges))
    values = copied.columns.get("value")
    panel = ColumnPanel(0, None, offsets, copied.col, values, col_range, max(largest))
    return cells.replace(inner=paged.way_back()), [panel] if len(panel) else []


def _rows_of(band: ColumnPanel, rows: Array) -> tuple[Array, Batch, range, float]:
    """Their lengths and cells, and the band's bounds. The band itself can then leave memory."""
    starts, ends = band.spans(rows)
    cells = Batch(col=_spanned(band.cols, starts, ends))
    if band.values is not None:
        cells = cells.replace(value=_spanned(band.values, starts, ends))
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
