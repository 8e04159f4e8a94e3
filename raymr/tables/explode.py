"""A row for each item of a list column."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.repeating import repeats, rows_at_once


def explode_lists(name: str, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """As in Polars, an empty list gives no row, and a null gives one."""
    for batch in filter(len, chunks):
        lists = batch.arrow(name)
        sizes = arrow.list_sizes(lists)
        nulls = arrow.nulls(lists)
        items = pa.concat_arrays([lists.flatten(), pa.nulls(1, lists.type.value_type)])
        starts = np.where(nulls, len(items) - 1, np.cumsum(sizes) - sizes)
        others = batch.pick(other for other in batch.names if other != name)
        for rows, places in repeats(sizes + nulls, rows_at_once([others, Batch(item=items)])):
            item = items.take(arrow.from_numpy(starts[rows] + places))
            yield others.take(rows).replace(**{name: item}).pick(batch.names)
