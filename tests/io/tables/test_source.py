import datetime as dt

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr


@pytest.fixture
def folders(save):
    save("v\n1\n", "t/year=2023/city=S%C3%A3o%20Paulo/a.csv")
    save("v\n2\n", "t/year=2024/city=007/a.csv")
    save("v\n3\n", "t/year=2024/city=__HIVE_DEFAULT_PARTITION__/a.csv")


@pytest.mark.parametrize("text", ['{"v": 1}\n', "v\n1\n"])
@pytest.mark.parametrize(
    "condition", [pl.col("day") > dt.date(2026, 1, 1), pl.col("day").dt.day().is_in([2])]
)
def test_a_folder_that_a_filter_rules_out_is_not_read(save, text, condition):
    save(b"PK\x03\x04", "t/day=2026-01-01/broken"), save(text, "t/day=2026-01-02/whole")
    table = raymr.read_table("t", types={"day": "date"}).with_columns(w=pl.col("v") + 1)
    assert table.filter(condition).collect() == [(1, dt.date(2026, 1, 2), 2)]
    assert "only folders where" in table.filter(condition).explain()
    with pytest.raises(raymr.InputError, match="zip archive"):
        table.filter(condition).union(table).count()


def test_a_filter_that_rules_out_every_folder_keeps_the_columns(folders):
    table = raymr.read_table("t").filter(year=1999).to_arrow()
    assert len(table) == 0
    assert table.column_names == ["v", "year", "city"]


def test_a_filter_on_folders_changes_no_type_and_no_column(save):
    save("a\n1\n", "t/k=1/a.csv"), save("a,b\n0.5,5\n", "t/k=2/a.csv")
    assert repr(raymr.read_table("t").filter(k=1).collect()) == "[(1.0, None, 1)]"


def test_a_changed_column_rules_out_no_folder(folders):
    table = raymr.read_table("t").with_columns(pl.col("year") + 1).filter(year=2024)
    assert table.collect() == [(1, 2024, "São Paulo")]


def test_columns_meet_by_name_and_numbers_widen(save):
    pq.write_table(pa.table({"a": pa.array([1], pa.int8()), "b": ["x"]}), "0.parquet")
    files = ["0.parquet", save("c,a\ny,2.5\n", "1.csv"), save('{"a": 3, "d": true}', "2.jsonl")]
    assert raymr.read_table(files).collect() == [
        (1.0, "x", None, None),
        (2.5, None, "y", None),
        (3.0, None, None, True),
    ]


def test_files_share_their_types_and_column_order(save):
    files = [save("k,v\n1,2\n", "a"), save("v,k\n3,0.5\n", "b")]
    assert raymr.read_table(files).collect() == [(1.0, 2), (0.5, 3)]


@pytest.mark.parametrize("other", ["e,f\n", "e,b\nf,b\n"])
def test_parts_whose_first_rows_differ_may_have_no_header(save, other):
    files = [save("a,b\nc,d\n", "t/0"), save(other, "t/1")]
    with pytest.raises(raymr.InputError, match=r"t/0.*t/1.*header=False"):
        raymr.read_table(files).count()
