import datetime as dt
import io
from decimal import Decimal

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

import raymr

TEXT = st.text('a,"\t\n é')
MOMENTS = st.datetimes(dt.datetime(1980, 1, 1), dt.datetime(2030, 1, 1))
COLUMNS = {
    pa.int8(): st.integers(-128, 127),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.float64(): st.floats(),
    pa.float32(): st.floats(width=32),
    pa.bool_(): st.booleans(),
    pa.string(): TEXT,
    pa.binary(): st.binary(max_size=3),
    pa.date32(): st.dates(),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): MOMENTS,
    pa.timestamp("ms", "Asia/Kolkata"): MOMENTS,
    pa.duration("s"): st.integers(-(10**6), 10**6),
    pa.decimal128(9, 2): st.integers(-999, 999).map(lambda n: Decimal(n) / 100),
    pa.list_(pa.int64()): st.lists(st.integers(0, 9), max_size=2),
}


@given(
    st.lists(
        st.tuples(*(values | st.none() for values in COLUMNS.values())), min_size=1, max_size=4
    )
)
def test_a_table_is_written_as_its_records_are(rows):
    columns = map(pa.array, zip(*rows, strict=True), COLUMNS)
    data = raymr.from_arrow(pa.table(list(columns), [str(n) for n in range(len(COLUMNS))]))
    table, records = io.BytesIO(), io.BytesIO()
    data.sort("0").print_to(table, "csv", header=False)
    data.sort("0").apply(tuple).print_to(records, "csv")
    assert table.getvalue() == records.getvalue()
