"""Each group's least or greatest value, given each row's group number."""

from typing import Literal

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.kernels.compiled import Array, Out, kernel


def extreme_by_group(
    values: pa.Array, groups: Array, count: int, function: Literal["min", "max"]
) -> pa.Array:
    """Nulls are passed over, and so is NaN in a group that has a number."""
    kind = values.type
    is_whole = pa.types.is_integer(kind) or pa.types.is_temporal(kind)
    if not (is_whole or kind == pa.float64()) or pa.types.is_interval(kind):
        table = pa.Table.from_arrays([arrow.from_numpy(groups), values], ["group", "value"])
        found = table.group_by("group", use_threads=False).aggregate([("value", function)])
        extremes = found.sort_by("group").column(1).combine_chunks()
        return extremes if len(groups) else pa.nulls(count, kind)
    numbers = arrow.to_numpy(values)
    best = np.zeros(count, numbers.dtype)
    has_value = np.zeros(count, bool)
    _find_extremes(numbers, arrow.nulls(values), groups, function == "max", best, has_value)
    validity = None if has_value.all() else arrow.from_numpy(has_value).buffers()[1]
    return pa.Array.from_buffers(kind, count, [validity, pa.py_buffer(best)])


@kernel
def _find_extremes(
    numbers: Array, nulls: Array, groups: Array, greatest: bool, best: Out, has_value: Out
) -> None:
    for row in range(len(groups)):
        if not nulls[row]:
            group, number = np.uint64(groups[row]), numbers[row]
            held = best[group]
            is_better = number > held if greatest else number < held
            best[group] = number if is_better | (held != held) | ~has_value[group] else held
            has_value[group] = True
