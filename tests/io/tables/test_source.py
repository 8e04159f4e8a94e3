import datetime as dt
from pathlib import Path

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


@pytest.mark.parametrize(
    ("path", "rows"),
    [
        ("t", [(1, 2023, "São Paulo"), (2, 2024, "007"), (3, 2024, None)]),
        ("t/year=2024", [(2, "007"), (3, None)]),
        ("t/*=2023/*/a.csv", [(1, 2023, "São Paulo")]),
        ("t/year=2024/city=007/a.csv", [(2,)]),
    ],
)
def test_folders_below_the_named_one_are_columns(folders, path, rows):
    assert raymr.read_table(path).collect() == rows


def test_built_in_jobs_and_counts_see_them_too(folders):
    assert raymr.topk("t", column="year").collect() == [("2024", 2), ("2023", 1)]
    assert raymr.read_table("t").count_by("year").sort("year").collect() == [(2023, 1), (2024, 2)]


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
    assert (len(table), table.column_names) == (0, ["v", "year", "city"])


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


def test_text_against_numbers_names_both_files(save):
    files = [save('{"id": 7}', "a.jsonl"), save('{"id": "7"}', "b.jsonl")]
    with pytest.raises(raymr.InputError, match=r"a\.jsonl.*b\.jsonl.*types="):
        raymr.read_table(files).count()
    assert raymr.read_table(files, types={"id": int}).collect() == [(7,), (7,)]


@pytest.mark.parametrize("text", ["x", "007", '"8"'])
@pytest.mark.parametrize("order", [1, -1])
def test_text_against_numbers_in_delimited_files(save, text, order):
    files = [save("id,v\n7,1\n", "a.csv"), save(f"id,v\n{text},2\n", "b.csv")][::order]
    with pytest.raises(raymr.InputError, match=r"numbers in a\.csv, but .* in b\.csv.*types="):
        raymr.read_table(files).count()
    assert sorted(raymr.read_table(files, types={"id": str}).select("id")) == sorted(
        [("7",), (text.strip('"'),)]
    )


def test_ids_too_long_for_a_float_do_not_widen(save):
    files = [save("id,v\n1,1\n", "a.csv"), save("id,v\n3,1.5\n4,1234567890123456\n", "b.csv")]
    with pytest.raises(raymr.InputError, match="'1234567890123456' in b"):
        raymr.read_table(files).count()
    assert raymr.read_table(files, columns=["id"]).count() == 3


def test_a_file_without_values_goes_with_any_type(save):
    files = [
        save(f"a,b\n{rows}", f"{n}.csv") for n, rows in enumerate(["", "NA,1", "inf,2", "5,3"])
    ]
    assert raymr.read_table(files).collect() == [(None, 1), (float("inf"), 2), (5.0, 3)]


def test_the_parts_of_one_result_may_differ():
    raymr.from_items([(1, 1), ("x", 2)]).write("out", parts=2)
    assert raymr.read_table("out").collect() == [("1", 1), ("x", 2)]


@pytest.mark.parametrize("rows", ["1,2.5\n2,4\nTotal,6.5\n", "a,4\nb,2\nSUM:,6\n"])
def test_a_row_of_totals_stops_the_run(save, rows):
    with pytest.raises(raymr.InputError, match="row of totals"):
        raymr.read_table(save(f"id,v\n{rows}")).count()
    assert raymr.read_table("in", types={"id": str}).count() == 3
    assert (
        raymr.read_table(save("id,word,n,errors\n1,an,1,0\n2,the,2,0\n3,total,9,0\n")).count() == 3
    )


def test_the_year_9999_as_spark_writes_it():
    table, old = pa.table({"until": [dt.datetime(9999, 12, 31)]}), {"store_schema": False}
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, **old)
    assert raymr.read_table("t.parquet").collect() == [(dt.datetime(9999, 12, 31),)]


def test_each_input_has_its_own_allowance_of_bad_lines(save):
    lenient, strict = (
        raymr.read_table(save("a,b\n1\n2,3\n", "x"), max_bad_lines=1),
        raymr.read_table(save("a,b\n4,5\n", "y")),
    )
    assert lenient.union(strict).count() == 2
    save("a,b\n4\n", "y")
    with pytest.raises(raymr.InputError, match="y line 2"):
        lenient.union(strict).count()


def test_bad_lines_are_listed(engine, save):
    files = [save(b"a,b\r\n1,2\r\n3\r\n4,\xff\r\n", "t.csv"), save('{"a": 1}\n{oops', "t.jsonl.gz")]
    for _ in range(2):
        with raymr.connect(split_size=5):
            assert raymr.read_table(files, bad_lines="bad.tsv").count() == 2
        listed = b"file\tline\ttext\nt.csv\t3\t3\nt.csv\t4\t4,\xff\nt.jsonl.gz\t2\t{oops\n"
        assert Path("bad.tsv").read_bytes() == listed
    with pytest.raises(raymr.InputError, match="no list of bad lines"):
        raymr.read_table(files, bad_lines=save("mine", "notes")).count()
