import datetime as dt

import pyarrow as pa
import pytest

import raymr
from raymr.io.tables.conforming import conformed


def test_columns_are_ordered_converted_filled_and_dropped():
    schema = pa.schema({"x": pa.float64(), "day": pa.date32()})
    tables = [pa.table({"day": ["2026-01-31"], "x": [1], "other": [0]}), pa.table({"x": [0.5]})]
    found = pa.concat_tables(batch.to_arrow() for batch in conformed(schema, tables))
    assert found == pa.table({"x": [1.0, 0.5], "day": [dt.date(2026, 1, 31), None]})


@pytest.mark.parametrize("value", ["x", "0xFF", 0.5, 300])
def test_a_value_that_would_change_is_refused(task_context, value):
    with pytest.raises(raymr.InputError, match="test: the column 'n' is not all int8"):
        list(conformed(pa.schema({"n": pa.int8()}), [pa.table({"n": [value]})]))
