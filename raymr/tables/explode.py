"""A row for each item of a list column."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch, as_arrow
from raymr.engine.compiled import Array
from raymr.engine.context import memory
from raymr.engine.settings import MB


def exploded(name: str, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """As in Polars, an empty list gives no row, and a null gives one."""
    for batch in filter(len, chunks):
        lists = as_arrow(batch.columns[name])
        sizes, nulls = arrow.list_sizes(lists), arrow.nulls(lists)
        items = pa.concat_arrays([lists.flatten(), pa.nulls(1, lists.type.value_type)])
        starts = np.where(nulls, len(items) - 1, np.cumsum(sizes) - sizes)
        others = batch.pick(own for own in batch.names if own != name)
        for rows, places in repeats(sizes + nulls, rows_at_once([others, Batch(item=items)])):
            item = items.take(arrow.from_numpy(starts[rows] + places))
            yield others.take(rows).replace(**{name: item}).pick(batch.names)


def repeats(sizes: Array, step: int) -> Iterator[tuple[Array, Array]]:
    """Each row's number, `sizes` times over, with 0, 1, 2 ... beside it; `step` at a time."""
    ends = np.cumsum(sizes)
    for low in range(0, int(ends[-1]), step):
        high = min(low + step, int(ends[-1]))
        first, last = np.searchsorted(ends, [low, high - 1], "right")
        own = np.diff(np.minimum(ends[first : last + 1], high), prepend=low)
        rows = np.repeat(np.arange(first, last + 1), own)
        yield rows, np.arange(low, high) - (ends[rows] - sizes[rows])


def rows_at_once(parts: Iterable[Batch]) -> int:
    """How many rows to build from a row of each part, if even the widest may be repeated."""
    columns = [as_arrow(column) for part in parts for column in part.columns.values()]
    usual = sum(column.nbytes / max(len(column), 1) for column in columns) + 16
    widest = sum(map(arrow.widest_value, columns)) + 16
    return max(1, int(min(4 * MB / usual, memory() / 8 / widest)))
