import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from raymr.io.tables.schema import arrow_type


def test_parts_meet_by_name_and_widen(save):
    pq.write_table(
        pa.table({"n": pa.array([1], "int8"), "s": pa.array(["a"]).dictionary_encode()}), "a"
    )
    pq.write_table(pa.table({"s": ["b"], "n": [2**40], "new": [True]}), "b")
    pq.write_table(pa.table({"n": ["7"]}), "c")
    assert raymr.read_table(["a", "b"]).collect() == [(1, "a", None), (2**40, "b", True)]
    assert raymr.read_table(["a", "b"]).select("new").collect() == [(None,), (True,)]
    with pytest.raises(raymr.InputError, match="'n' is int8 in a, but string in c"):
        raymr.read_table(["a", "c"]).count()


@pytest.mark.parametrize(
    "value", ["a", 1, 0.5, True, b"a", dt.date.min, dt.datetime.min, dt.time(), dt.timedelta()]
)
def test_a_python_type_or_its_name_means_what_arrow_makes_of_its_values(value):
    kind = type(value)
    assert arrow_type("v", kind) == arrow_type("v", kind.__name__) == pa.scalar(value).type


def test_types_have_to_be_a_mapping(save):
    with pytest.raises(raymr.InputError, match="takes a dict"):
        raymr.read_table(save("a\n1\n"), types=[int]).count()


@pytest.mark.parametrize("value", ["x", "0xFF", 0.5, 300])
def test_a_stored_value_that_would_change_is_refused(value):
    pq.write_table(pa.table({"n": [value]}), "t.parquet")
    with pytest.raises(raymr.InputError, match="parquet: the column 'n' is not all int8"):
        raymr.read_table("t.parquet", types={"n": pa.int8()}).collect()
