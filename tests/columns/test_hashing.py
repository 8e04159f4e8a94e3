import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.columns.hashing import HashOf, hash_column, hash_values

DECIMALS = st.decimals(-(10**30), 10**30, places=4)
COLUMNS = [
    (st.integers(-128, 127), [pa.int8(), pa.int64(), pa.float32(), pa.decimal128(9, 3)]),
    (st.integers(-(2**63), 2**63 - 1), [pa.int64(), pa.decimal128(25, 0), pa.decimal256(50, 2)]),
    (st.integers(0, 2**64 - 1), [pa.uint64()]),
    (st.floats(), [pa.float64()]),
    (st.booleans(), [pa.bool_()]),
    (DECIMALS, [pa.decimal128(38, 4)]),
    (st.text("07a\0é-"), [pa.string(), pa.large_string()]),
    (st.binary(), [pa.binary()]),
    (st.dates(), [pa.date32()]),
    (st.times(), [pa.time64("us"), pa.time64("ns")]),
    (
        st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1)),
        [pa.timestamp("us"), pa.timestamp("ns")],
    ),
    (st.timedeltas(dt.timedelta(-999), dt.timedelta(999)), [pa.duration("us"), pa.duration("ns")]),
    (st.lists(st.integers(-3, 3)).map(tuple), [pa.list_(pa.int8())]),
]


@pytest.mark.parametrize(("values", "kinds"), COLUMNS, ids=[str(kinds[0]) for _, kinds in COLUMNS])
@given(data=st.data())
def test_a_value_hashes_alike_in_python_and_in_a_column_of_any_width(values, kinds, data):
    drawn = data.draw(st.lists(values | st.none(), min_size=1, max_size=12))
    for kind in kinds:
        column = pa.array([None, *drawn], kind)[1:]
        assert hash_column(column).tolist() == hash_values(drawn).tolist()


def test_several_columns_hash_as_a_tuple():
    batch = Batch(a=np.array([1, 2]), b=pa.array(["x", None]))
    wanted = hash_values([(1.0, "x"), (Decimal(2), None)]).tolist()
    assert HashOf(("a", "b"))(batch).tolist() == wanted
    assert hash_values([("x", 1), (None, 2)]).tolist() != wanted


def test_one_moment_hashes_alike_in_every_zone():
    noon = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)
    column = pa.array([noon], pa.timestamp("s", "Asia/Tokyo"))
    elsewhere = noon.astimezone(dt.timezone(dt.timedelta(hours=-13)))
    assert hash_column(column).tolist() * 2 == hash_values([noon, elsewhere]).tolist()


@pytest.mark.parametrize(
    "key", [lambda n: dt.datetime(2000, 1, 1) + dt.timedelta(n), lambda n: dt.time(n // 60, n % 60)]
)
def test_midnights_and_times_differ(key):
    assert len(set(hash_values([key(n) for n in range(1000)]))) == 1000
