"""Each group's co-moment of two columns: the sum of the products of their distances from the means.

Variances and correlations follow from it. A mean is kept as one of the group's values and an offset
from that, so numbers far from zero lose no digits when partial results are merged.
"""

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.kernels.compiled import Array, Out, helper, kernel

FIELDS = "count", "x anchor", "y anchor", "x offset", "y offset", "comoment"
COUNT, X_ANCHOR, Y_ANCHOR, X_OFFSET, Y_OFFSET, COMOMENT = range(len(FIELDS))


def moments_of_rows(xs: pa.Array, ys: pa.Array, groups: Array, count: int) -> pa.Array:
    """A struct of `FIELDS` for each group. A row with a null is left out."""
    moments = np.zeros((count, len(FIELDS)))
    has_null = arrow.nulls(xs) | arrow.nulls(ys)
    _add_rows(arrow.to_numpy(xs), arrow.to_numpy(ys), has_null, groups, moments)
    return _as_structs(moments)


def merge_moments(partials: pa.Array, groups: Array, count: int) -> pa.Array:
    moments = np.zeros((count, len(FIELDS)))
    _add_partials(np.column_stack(list(map(arrow.to_numpy, partials.flatten()))), groups, moments)
    return _as_structs(moments)


def _as_structs(moments: Array) -> pa.Array:
    return pa.StructArray.from_arrays(list(map(arrow.from_numpy, moments.T)), FIELDS)


@helper
def _add(total: Array, part: tuple[float, float, float, float, float, float]) -> None:
    """The pairwise update of Chan, Golub and LeVeque."""
    if not total[COUNT]:
        total[X_ANCHOR], total[Y_ANCHOR] = part[X_ANCHOR], part[Y_ANCHOR]
    x_gap = part[X_ANCHOR] - total[X_ANCHOR] + part[X_OFFSET] - total[X_OFFSET]
    y_gap = part[Y_ANCHOR] - total[Y_ANCHOR] + part[Y_OFFSET] - total[Y_OFFSET]
    share = part[COUNT] / (total[COUNT] + part[COUNT])
    total[COMOMENT] += part[COMOMENT] + x_gap * y_gap * total[COUNT] * share
    if np.isinf(x_gap) or np.isinf(y_gap):  # its distance from the mean is undefined
        total[COMOMENT] = np.nan
    total[X_OFFSET] += x_gap * share
    total[Y_OFFSET] += y_gap * share
    total[COUNT] += part[COUNT]


@kernel
def _add_rows(xs: Array, ys: Array, has_null: Array, groups: Array, moments: Out) -> None:
    for row in range(len(groups)):
        if not has_null[row]:
            _add(moments[groups[row]], (1.0, xs[row], ys[row], 0.0, 0.0, 0.0))


@kernel
def _add_partials(partials: Array, groups: Array, moments: Out) -> None:
    for row in range(len(groups)):
        part = partials[row]
        if part[COUNT]:
            _add(moments[groups[row]], (part[0], part[1], part[2], part[3], part[4], part[5]))
