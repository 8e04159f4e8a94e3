import math
import random
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import raymr
from raymr.columns.sums import sum_by_group

GROUPS = np.arange(300, dtype=np.int32) % 3


@pytest.mark.parametrize(
    ("kind", "pool"),
    [
        (pa.int8(), [-128, 127]),
        (pa.int64(), [-(2**63), 2**63 - 1, -1]),
        (pa.uint64(), [2**64 - 1, 1]),
        (pa.decimal128(25, 2), [Decimal("-0.01"), Decimal(10**22), Decimal(-(10**21))]),
    ],
)
def test_integers_and_decimals_add_up_exactly(kind, pool):
    values = random.Random(0).choices([*pool, None], k=300)
    wanted = [sum(filter(None, values[group::3])) for group in range(3)]
    assert sum_by_group(pa.array(values, kind), GROUPS, 4).to_pylist() == [*wanted, 0]


def test_floats_lose_nothing_to_rounding_and_infinity_stays():
    values = [1e16, 1.0, -1e16, 1.0] * 74 + [1.0, 1.0, 1.0, math.inf]
    wanted = [math.fsum(values[group::3]) for group in range(3)]
    assert sum_by_group(pa.array(values), GROUPS, 3).to_pylist() == wanted


def test_a_sum_of_over_38_digits_is_refused():
    with pytest.raises(pa.ArrowInvalid):
        sum_by_group(pa.array([6 * 10**37] * 2, pa.decimal128(38, 0)), np.zeros(2, np.int32), 1)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("others", [[], [pl.col("v").first().alias("first")]])
def test_a_sum_of_decimals_never_wraps(count, others):
    table = pa.table({"k": [1] * count, "v": pa.array([9 * 10**37] * count, pa.decimal128(38, 0))})
    with pytest.raises(raymr.InputError):
        raymr.from_arrow(table).group_by("k").agg(pl.col("v").sum(), *others).collect()
