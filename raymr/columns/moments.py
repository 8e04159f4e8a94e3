"""Each group's moments of two columns: sums of the products of their distances from the means.

Variances and correlations follow from those. A mean is kept as one of the group's values and an
offset from that, so numbers far from zero lose no digits when partial results are merged.
"""

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.kernels.compiled import Array, Out, kernel

FIELDS = "count", "x anchor", "y anchor", "x offset", "y offset", "xx", "yy", "xy"
COUNT, X_ANCHOR, Y_ANCHOR, X_OFFSET, Y_OFFSET, XX, YY, XY = range(len(FIELDS))


def moments_of_rows(xs: pa.Array, ys: pa.Array, groups: Array, count: int) -> pa.Array:
    """An array of `FIELDS` for each group. A row with a null is left out."""
    columns = [arrow.to_numpy(xs), arrow.to_numpy(ys), groups]
    if xs.null_count or ys.null_count:
        is_known = ~(arrow.nulls(xs) | arrow.nulls(ys))
        columns = [column[is_known] for column in columns]
    x, y, groups = columns
    moments = np.zeros((count, len(FIELDS)))
    _add_rows(x.astype(np.float64, copy=False), y.astype(np.float64, copy=False), groups, moments)
    return _as_arrays(moments)


def merge_moments(partials: pa.Array, groups: Array, count: int) -> pa.Array:
    moments = np.zeros((count, len(FIELDS)))
    _add_partials(arrow.to_numpy(partials.flatten()).reshape(-1, len(FIELDS)), groups, moments)
    return _as_arrays(moments)


def _as_arrays(moments: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(arrow.from_numpy(moments.ravel()), len(FIELDS))


@kernel
def _add_rows(xs: Array, ys: Array, groups: Array, moments: Out) -> None:
    """One pass finds the means, and a second the distances from them."""
    for row in range(len(groups)):
        total = moments[np.uint64(groups[row])]
        if not total[COUNT]:
            total[X_ANCHOR], total[Y_ANCHOR] = xs[row], ys[row]
        total[COUNT] += 1
        total[X_OFFSET] += xs[row] - total[X_ANCHOR]
        total[Y_OFFSET] += ys[row] - total[Y_ANCHOR]
    for total in moments:
        total[X_OFFSET] /= max(total[COUNT], 1)
        total[Y_OFFSET] /= max(total[COUNT], 1)
    for row in range(len(groups)):
        total = moments[np.uint64(groups[row])]
        x = xs[row] - total[X_ANCHOR] - total[X_OFFSET]
        y = ys[row] - total[Y_ANCHOR] - total[Y_OFFSET]
        total[XX] += x * x
        total[YY] += y * y
        total[XY] += x * y


@kernel
def _add_partials(partials: Array, groups: Array, moments: Out) -> None:
    """The pairwise update of Chan, Golub and LeVeque."""
    for row in range(len(groups)):
        part, total = partials[row], moments[groups[row]]
        if not part[COUNT]:
            continue
        if not total[COUNT]:
            total[X_ANCHOR], total[Y_ANCHOR] = part[X_ANCHOR], part[Y_ANCHOR]
        x_gap = part[X_ANCHOR] - total[X_ANCHOR] + part[X_OFFSET] - total[X_OFFSET]
        y_gap = part[Y_ANCHOR] - total[Y_ANCHOR] + part[Y_OFFSET] - total[Y_OFFSET]
        share = part[COUNT] / (total[COUNT] + part[COUNT])
        weight = total[COUNT] * share
        total[XX] += part[XX] + x_gap * weight * x_gap
        total[YY] += part[YY] + y_gap * weight * y_gap
        total[XY] += part[XY] + x_gap * weight * y_gap
        total[X_OFFSET] += x_gap * share
        total[Y_OFFSET] += y_gap * share
        total[COUNT] += part[COUNT]
