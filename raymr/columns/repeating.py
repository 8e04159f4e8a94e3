"""Repeating rows, a bounded number at a time, as a join or an explode does."""

from collections.abc import Iterator, Sequence

import numpy as np

from raymr.base.units import MB
from raymr.columns import arrow
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.coded import Coded
from raymr.engine.chunks import piece_size
from raymr.engine.context import memory
from raymr.kernels.compiled import Array


def repeats(sizes: Array, step: int) -> Iterator[tuple[Array, Array]]:
    """Each row's number, `sizes` times over, with 0, 1, 2 ... beside it; `step` at a time."""
    ends = np.cumsum(sizes)
    for low in range(0, int(ends[-1]), step):
        high = min(low + step, int(ends[-1]))
        first, last = np.searchsorted(ends, [low, high - 1], "right")
        times = np.diff(np.minimum(ends[first : last + 1], high), prepend=low)
        rows = np.repeat(np.arange(first, last + 1), times)
        yield rows, np.arange(low, high) - (ends[rows] - sizes[rows])


def rows_at_once(parts: Sequence[Batch]) -> int:
    """How many rows to build from a row of each part, if even the widest may be repeated."""
    columns = [column for part in parts for column in part.columns.values()]
    values = (
        column.values if isinstance(column, Coded) else as_arrow(column) for column in columns
    )
    usual = sum(column.nbytes / max(len(column), 1) for column in columns) + 16
    widest = sum(map(arrow.widest_value, values)) + 16
    wanted = max(piece_size(part, 4 * MB) for part in parts)
    return max(1, int(min(wanted / usual, memory() / 8 / widest)))
