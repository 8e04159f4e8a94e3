import datetime as dt
import math
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr

ROWS = [("007", 1, 1.5), ("a,\nb", None, 2.0)]
ONE_O_CLOCK = dt.datetime(2026, 1, 31, 1)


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
    assert table.column_names == ["zip", "n", "x"]
    assert raymr.from_arrow(table).collect() == ROWS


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


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ("item;price\na;1,5\nb;2\n", {}, [("a", 1.5), ("b", 2.0)]),
        ("a;1,5\nb;2,5\n", {"header": False}, [("a", 1.5), ("b", 2.5)]),
        ("Prices, 2026\nitem;price\na;1,5\n", {}, [("a", 1.5)]),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", {}, [(1, "a;b;c"), (2, "d;e;f")]),
        ("p\n1\n1e-05\n-inf\n.5\n", {}, [(1.0,), (1e-05,), (-math.inf,), (0.5,)]),
        ("a,b\nNA,NA\nnan,\\N\n,7\n", {}, [("NA", None), ("nan", None), (None, 7)]),
        ("a,n\nx,1\n\ufeffa,n\na,2\n", {}, [("x", 1), ("a", 2)]),
        ("a,b\nx,y\na,b\n", {}, [("x", "y"), ("a", "b")]),
        ('a,b,c\n" x ", y ,"7"\n"",,"8"\n', {}, [(" x ", "y", "7"), ("", None, "8")]),
        ('"a","b"\n"x","7"\n"",""\n', {}, [("x", 7)]),
        ('a,b\n1,"say \\"hi\\", \\\\"\n', {"escape": "\\"}, [(1, 'say "hi", \\')]),
        ('a\tb\n1\t"x\n2\ty"\n', {"quote": None}, [(1, '"x'), (2, 'y"')]),
        ('a\tb\n1\t"x\n2\ty"\n', {"quote": '"'}, [(1, "x\n2\ty")]),
        ('a,b\n1,"x\ny,z"\n', {}, [(1, "x\ny,z")]),
        ('x\n1\n"(1,200.5)"\n\u22123\n', {"types": {"x": float}}, [(1.0,), (-1200.5,), (-3.0,)]),
        ("a;x\nb;1,5\nc;1.200,5\n", {"types": {"x": float}}, [("b", 1.5), ("c", 1200.5)]),
        ("# by x, v1\na,b\n1,2\n", {}, [(1, 2)]),
        ('name,""\nann,x\n', {}, [("ann", "x")]),
        ("a;b\n1,5;x\n1.200;y\n", {"types": {"a": float}}, [(1.5, "x"), (1200.0, "y")]),
        ("id\n12e345\n7\n", {}, [("12e345",), ("7",)]),
        ("land,2020\nNO,5\n", {"header": True}, [("NO", 5)]),
        ("n,x\n007,0.1\n7.0,1\n", {"types": {"n": int, "x": "float"}}, [(7, 0.1), (7, 1.0)]),
        (
            "d,t\n2026-01-31,2026-01-31T02:00:00+01:00\n,2026-01-31 01:00\n",
            {"types": {"d": "date", "t": dt.datetime}},
            [(dt.date(2026, 1, 31), ONE_O_CLOCK), (None, ONE_O_CLOCK)],
        ),
    ],
)
@pytest.mark.parametrize("split_size", [3, "1MB"])
def test_values(save, text, options, rows, split_size):
    with raymr.connect(split_size=split_size):
        assert repr(raymr.read_table(save(text), **options).collect()) == repr(rows)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('a,b\nx,"open\ny,plain\nz,12"\n', {}, "quote=None"),
        ("tags\na;b\nc;d\n", {}, "line 1.*delimiter="),
        ('a,b\n1,"say \\"hi\\", now"\n', {}, "line 2.*escape="),
        ('a\tb\n1\t"x\n2\ty"\n', {}, "line 2.*quote=None"),
        ("n\n1\n0xFF\n", {"types": {"n": int}}, "line 3.*int64"),
        ("n\n1\n", {"types": {"n": "whole"}}, "'whole'"),
        ("n\n1\n", {"types": {"N": int}}, "no column 'N'"),
    ],
)
def test_where_it_cannot_be_sure_it_names_the_option(save, text, options, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.read_table(save(text), **options).collect()


def test_repeated_names_are_numbered(save):
    table = raymr.read_table(save("id,id,id_2\n1,2,3\n")).to_arrow()
    assert table.to_pylist() == [{"id": 1, "id_3": 2, "id_2": 3}]


def test_a_header_copy_and_a_bad_line_go_whichever_columns_are_read(save):
    table = raymr.read_table(save("a,n\nx,1\na,n\ny,?\n"), types={"n": int}, max_bad_lines=1)
    assert table.select("a").collect() == [("x",)]


def test_a_backslash_before_a_quote_costs_only_a_line_that_is_no_csv(save):
    name = save('n,text\n1,"C:\\"\n2,"say \\"hi\\" now"\n3,a\\"b\n')
    assert raymr.read_table(name, max_bad_lines=1).collect() == [(1, "C:\\"), (3, 'a\\"b')]


@pytest.mark.parametrize("inner", ["x\nno number,y", "x\n2,y\nz", "x\n2,y,z"])
def test_quotes_are_not_stray_if_a_line_between_them_is_no_row(save, inner):
    assert raymr.read_table(save(f'n,text\n1,"{inner}"\n')).collect() == [(1, inner)]
