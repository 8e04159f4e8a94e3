from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr

ROWS = [("007", 1, 1.5), ("a,\nb", None, 2.0)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", 'zip,n,x\r\n007,1,1.5\r\n"a,\nb",,2\r\n,,\r\n'),
        ("t.csv", 'Export\n\nzip;n;x\n007;1;1.5\n"a,\nb";;2\n'),
        ("t.csv", 'sep=;\nzip;n;x\n007;1;1.5\n"a,\nb";;2\n'),
        ("t.tsv.gz", 'zip\tn\tx\n007\t1\t1.5\n"a,\nb"\t\t2\n'),
        ("t", '{"zip": "007", "n": 1, "x": 1.5}\n\n{"x": 2, "zip": "a,\\nb"}\n'),
    ],
)
def test_text_tables(engine, save, name, text):
    with raymr.connect(split_size=5):
        assert raymr.read_table(save(text, name)).collect() == ROWS


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet", "out"])
def test_a_table_reads_back(name):
    raymr.from_arrow(pa.table(list(zip(*ROWS, strict=True)), ["zip", "n", "x"])).write(name)
    table = raymr.read_table(name).to_arrow()
    assert (table.column_names, raymr.from_arrow(table).collect()) == (["zip", "n", "x"], ROWS)


@pytest.mark.parametrize(
    "text", ['"id" "city"\n"1" 5 "New York"\n', "id;city, state, land\n5;New York\n"]
)
def test_the_header_lines_up_with_the_rows(save, text):
    assert raymr.read_table(save(text)).collect()[0][-2:] == (5, "New York")


def test_files_share_their_types_and_column_order(save):
    files = [save("k,v\n1,2\n", "a"), save("v,k\n3,x\n", "b")]
    assert raymr.read_table(files).collect() == [("1", 2), ("x", 3)]


def test_a_late_value_is_never_retyped(save):
    name = save("k,v\n" + "1,1\n" * 30_000 + "007,1\n")
    with pytest.raises(raymr.InputError, match=r"'007'.*types="):
        raymr.read_table(name).count()
    assert raymr.read_table(name, types={"k": "string"}).collect()[-1] == ("007", 1)


def test_no_header_and_chosen_columns(save):
    assert raymr.read_table(save("a,1\n"), header=False, columns=["2"]).collect() == [(1,)]
    pq.write_table(pa.table({"a": [1], "b": [2]}), "t.parquet")
    raymr.read_table("t.parquet", columns=["b"]).write("out.csv")
    assert Path("out.csv").read_text() == "b\n2\n"


def test_unsigned_integers_read_back():
    raymr.from_arrow(pa.table({"n": pa.array([2**63], pa.uint64())})).write("out")
    assert raymr.read_table("out").collect() == [(2**63,)]


@pytest.mark.parametrize("text", ["", "k,v\n"])
def test_column_steps_on_a_file_without_rows(save, text):
    empty, other = raymr.read_table(save(text, "t.csv")), raymr.from_arrow({"k": [1]})
    assert empty.agg(pl.len(), pl.col("v").count()).collect() == [(0, 0)]
    assert other.join(empty, on="k", how="left").select("k").collect() == [(1,)]
