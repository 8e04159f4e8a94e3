"""Each group's sum, given each row's group number. Nulls count as 0."""

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.tile import magnitude
from raymr.kernels.compiled import Array, Out, kernel

U = np.uint64


def sum_by_group(values: pa.Array, groups: Array, count: int) -> pa.Array:
    """Integers and decimals add up exactly, as decimals of 38 digits. Floats add in row order."""
    numbers = arrow.to_numpy(values)
    kind = values.type
    if pa.types.is_floating(kind):
        totals = np.zeros((count, 2))
        _add_floats(numbers.astype(np.float64, copy=False), groups, totals)
        return arrow.from_numpy(
            np.where(np.isfinite(totals[:, 0]), totals.sum(axis=1), totals[:, 0])
        )
    if pa.types.is_decimal128(kind):
        low, high = numbers.T
        _refuse_wrapping(high, groups)
    else:
        low = numbers.astype(np.int64, copy=False)
        high = np.zeros_like(low) if kind == pa.uint64() else low >> 63
    halves = np.zeros((count, 2), U)
    _add_wide(low, high, groups, halves)
    wide = pa.decimal128(38, getattr(kind, "scale", 0))
    result = pa.Array.from_buffers(wide, count, [None, pa.py_buffer(halves)])
    result.validate(full=True)
    return result


def _refuse_wrapping(high: Array, groups: Array) -> None:
    """A sum that wraps at 128 bits could pass for a valid one.

    38 digits reach only 0.59 of 2**127, so a rough sum of the high halves can tell the two apart.
    """
    if magnitude(high) * len(high) >= 2**62 and magnitude(np.bincount(groups, high)) > 0.8 * 2**63:
        raise pa.ArrowInvalid("a sum of decimals has over 38 digits.")


@kernel
def _add_wide(low: Array, high: Array, groups: Array, halves: Out) -> None:
    for row in range(len(groups)):
        group, addend = U(groups[row]), U(low[row])
        halves[group, 0] += addend
        halves[group, 1] += U(high[row]) + U(halves[group, 0] < addend)


@kernel
def _add_floats(values: Array, groups: Array, totals: Out) -> None:
    """Compensated summation: the second column collects what rounding takes from the first."""
    for row in range(len(groups)):
        group, value = U(groups[row]), values[row]
        before = totals[group, 0]
        after = totals[group, 0] = before + value
        added = after - before
        totals[group, 1] += (before - (after - added)) + (value - added)
