import pyarrow as pa
import pytest

import raymr
from raymr.columns.batch import Batch
from raymr.tables.schemas import Found, cast_batches, have_one_schema, one_schema
from tests.frames import table

INT, FLOAT = pa.int64(), pa.float64()


@pytest.mark.parametrize("of_dicts", [False, True])
def test_only_dicts_may_have_their_fields_in_another_order(of_dicts):
    found = [Found(pa.schema(dict.fromkeys(names, INT)), of_dicts) for names in ("ab", "ba")]
    assert have_one_schema(found) == of_dicts


def test_batches_get_all_columns_in_the_order_met_and_in_the_widest_type():
    batches = [Batch(b=pa.array([1])), Batch(a=pa.array([2]), b=pa.array([0.5]))]
    schema = one_schema([Found(batch.to_arrow().schema, True) for batch in batches])
    assert schema == pa.schema({"b": FLOAT, "a": INT})
    tables = [batch.to_arrow() for batch in cast_batches(schema, batches)]
    assert pa.concat_tables(tables).to_pydict() == {"b": [1.0, 0.5], "a": [None, 2]}


def test_a_column_of_text_and_numbers_has_no_type():
    with pytest.raises(raymr.InputError, match="do not make one table"):
        one_schema([Found(pa.schema({"a": kind}), False) for kind in (INT, pa.string())])


def test_rows_among_plain_tuples_make_one_table():
    some = table(a=range(900), b=range(900)).apply(lambda row: row if row.a < 400 else (row.a, 0))
    assert some.to_arrow().to_pydict() == {"key": [*range(900)], "value": [*range(400)] + [0] * 500}
