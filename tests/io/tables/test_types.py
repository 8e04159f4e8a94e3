import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from raymr.io.tables.types import arrow_type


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


def test_text_against_numbers_names_both_files(save):
    files = [save('{"id": 7}', "a.jsonl"), save('{"id": "7"}', "b.jsonl")]
    with pytest.raises(raymr.InputError, match=r"a\.jsonl.*b\.jsonl.*types="):
        raymr.read_table(files).count()
    assert raymr.read_table(files, types={"id": int}).collect() == [(7,), (7,)]


@pytest.mark.parametrize(
    "value", ["a", 1, 0.5, True, b"a", dt.date.min, dt.datetime.min, dt.time(), dt.timedelta()]
)
def test_a_python_type_or_its_name_means_what_arrow_makes_of_its_values(value):
    kind = type(value)
    assert arrow_type("v", kind) == arrow_type("v", kind.__name__) == pa.scalar(value).type
