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
    sizes, parts, ends_of_ranges, largest = [], [], [], 0.0
    for number in paged.pages:
        band = bands[number]
        starts, ends = band.spans(paged.places(number))
        sizes.append(ends - starts)
        columns = {"col": band.cols} | ({} if band.values is None else {"value": band.values})
        parts.append(Batch(**{n: _spanned(c, starts, ends) for n, c in columns.items()}))
        ends_of_ranges += band.col_range.start, band.col_range.stop
        largest = max(largest, band.largest)
    met, offsets = concat(parts), np.cumsum(np.concatenate([[0], *sizes]))
    col_range = range(min(ends_of_ranges), max(ends_of_ranges))
    panel = ColumnPanel(0, None, offsets, met.col, met.columns.get("value"), col_range, largest)
    return cells.replace(inner=paged.way_back()), [panel] if len(panel) else []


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
