"""Each group's sum, given each row's group number. Nulls count as 0."""

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.tile import magnitude
from raymr.kernels.compiled import Array, Out, helper, kernel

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
    halves = np.zeros((count, 2), U)
    if pa.types.is_decimal128(kind):
        high_bits = _add_decimals(numbers, groups, halves)
        if high_bits * len(groups) >= 2**61:
            _refuse_wrapping(numbers[:, 1], groups)
    else:
        sign = 0 if kind == pa.uint64() else -1
        _add_integers(numbers.astype(np.int64, copy=False), sign, groups, halves)
    wide = pa.decimal128(38, getattr(kind, "scale", 0))
    result = pa.Array.from_buffers(wide, count, [None, pa.py_buffer(halves)])
    result.validate(full=True)
    return result


def _refuse_wrapping(high: Array, groups: Array) -> None:
    """A sum that wraps at 128 bits could pass for a valid one.

    38 digits reach only 0.59 of 2**127, so a rough sum of the high halves can tell the two apart.
    """
    if magnitude(np.bincount(groups, high)) > 0.8 * 2**63:
        raise pa.ArrowInvalid("a sum of decimals has over 38 digits.")


def count_by_group(groups: Array, count: int) -> Array:
    counts = np.zeros(count, np.int64)
    _count(groups, counts)
    return counts


@helper
def _add_wide(low: int, high: int, group: int, halves: Out) -> None:
    total = halves[U(group), 0] + U(low)
    halves[U(group), 0] = total
    halves[U(group), 1] += U(high) + U(total < U(low))


@kernel
def _add_integers(values: Array, sign: int, groups: Array, halves: Out) -> None:
    for row in range(len(groups)):
        _add_wide(values[row], values[row] >> 63 & sign, groups[row], halves)


@kernel
def _add_decimals(values: Array, groups: Array, halves: Out) -> int:
    """Returns the bits that the high halves use, whatever their signs."""
    used = 0
    for row in range(len(groups)):
        high = values[row, 1]
        _add_wide(values[row, 0], high, groups[row], halves)
        used |= high ^ high >> 63
    return used


@kernel
def _count(groups: Array, counts: Out) -> None:
    for row in range(len(groups)):
        counts[U(groups[row])] += 1


@kernel
def _add_floats(values: Array, groups: Array, totals: Out) -> None:
    """Compensated summation: the second column collects what rounding takes from the first."""
    for row in range(len(groups)):
        group, value = U(groups[row]), values[row]
        before = totals[group, 0]
        after = totals[group, 0] = before + value
        added = after - before
        totals[group, 1] += (before - (after - added)) + (value - added)
