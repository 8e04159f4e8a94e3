"""Every format, codec and layout reads back as it was written, in raymr and in other tools."""

import datetime as dt
import os
import shutil
from collections import Counter
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr

ODD = [
    "",
    " a ",
    "007",
    "12",
    "1e5",
    "NA",
    "\\N",
    '"',
    '\\"',
    "..",
    "a/b=c",
    "%41",
    "\ufeffx",
    "\0",
]
TEXT = st.sampled_from([*ODD, "__HIVE_DEFAULT_PARTITION__"]) | st.text(
    'a1,;"\t\r\n\\ é😀#[', max_size=4
)
INTEGERS = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)
FLOATS = st.floats()
FLAT = {
    pa.string(): TEXT,
    pa.int64(): INTEGERS,
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.int8(): st.integers(-128, 127),
    pa.float64(): FLOATS,
    pa.float32(): st.floats(width=32),
    pa.bool_(): st.booleans(),
    pa.binary(): st.binary(max_size=3),
    pa.date32(): st.dates(),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): st.datetimes(),
    pa.timestamp("ns"): st.integers(-(2**62), 2**62),
    pa.timestamp("ms", "Europe/Oslo"): st.integers(-(2**42), 2**42),
    pa.duration("us"): st.timedeltas(dt.timedelta(-999), dt.timedelta(999)),
    pa.decimal128(30, 10): st.decimals(Decimal(-(10**19)), Decimal(10**19), places=10),
}


def or_none(values):
    return st.none() | values


def nested(kinds):
    lists = kinds.map(lambda item: (pa.list_(item[0]), st.lists(or_none(item[1]), max_size=3)))
    structs = st.tuples(kinds, kinds).map(
        lambda two: (
            pa.struct({"x": two[0][0], 'y "': two[1][0]}),
            st.fixed_dictionaries({"x": or_none(two[0][1]), 'y "': or_none(two[1][1])}),
        )
    )
    return lists | structs


ANY_KIND = st.recursive(st.sampled_from(list(FLAT.items())), nested, max_leaves=3)
NAMES = st.lists(
    st.sampled_from(["a", "b c", "x,y", "2020", "é;", "_k"]), min_size=1, max_size=4, unique=True
)


@st.composite
def tables(draw, kinds=ANY_KIND):
    rows = draw(st.integers(0, 8))
    columns = {}
    for name in draw(NAMES):
        kind, values = draw(kinds)
        columns[name] = pa.array(
            draw(st.lists(or_none(values), min_size=rows, max_size=rows)), kind
        )
    return pa.table(columns)


def shown(table):
    """NaN equals itself here. Zero's sign is left out, since a folder stands for both."""
    return [repr(row).replace("-0.0", "0.0") for row in table.to_pylist()]


@pytest.mark.parametrize("format", ["tsv", "csv", "jsonl", "parquet"])
@settings(max_examples=int(os.environ.get("EXAMPLES", 80)))
@given(tables(), st.data())
def test_any_table_reads_back_from_a_folder(format, table, data):
    flat = [field.name for field in table.schema if field.type in FLAT][: table.num_columns - 1]
    keys = data.draw(st.lists(st.sampled_from(flat), unique=True, max_size=2)) if flat else []
    options = {
        "compression": data.draw(st.sampled_from([None, "gzip", "zstd"])),
        "parts": data.draw(st.sampled_from([None, 1, 3])),
        "header": data.draw(st.sampled_from([None, False, format in ("csv", "tsv")])),
    }
    shutil.rmtree("out", ignore_errors=True)
    raymr.from_arrow(table).write("out", format=format, partition_by=keys, **options)
    with raymr.connect(split_size=data.draw(st.sampled_from([20, "32MB"]))):
        back = raymr.read_table("out").to_arrow()
    assert back.schema.names == table.schema.names
    assert pl.DataFrame(back).schema == pl.DataFrame(table).schema
    assert Counter(shown(back)) == Counter(shown(table))
    assert keys or shown(back) == shown(table)


@pytest.mark.parametrize("name", ["out.tsv", "out.csv", "out.csv.zst", "out.jsonl.gz"])
@settings(max_examples=int(os.environ.get("EXAMPLES", 80)))
@given(
    tables(
        st.sampled_from(
            [(pa.string(), TEXT), (pa.int64(), INTEGERS), (pa.float64(), st.floats(-1e300, 1e300))]
        )
    )
)
def test_text_and_numbers_read_back_from_one_file(name, table):
    table = table.add_column(0, "n", pa.array([1, None] * 4, pa.int64())[: len(table)])
    raymr.from_arrow(table).write(name, overwrite=True)
    assert shown(raymr.read_table(name, quote='"').to_arrow()) == shown(table)


TABLE = pa.table({"n": [1, 2, 3], "text": ['a,"b"\n', "é", "c"], "day": ["x y", "a/b", "x y"]})
CALLS = {
    "parquet": {
        "duckdb": lambda: duckdb.sql("FROM 'out/**/*.parquet'").pl(),
        "pyarrow": lambda: ds.dataset("out", partitioning="hive").to_table(),
        "pandas": lambda: pd.read_parquet("out"),
        "polars": lambda: pl.read_parquet("out/**/*.parquet", hive_partitioning=True),
    },
    "csv": {
        "duckdb": lambda: duckdb.sql("FROM 'out/**/*.csv.gz'").pl(),
        "pyarrow": lambda: ds.dataset("out", format="csv", partitioning="hive").to_table(),
        "pandas": lambda: pd.concat(map(pd.read_csv, Path("out").rglob("part-*"))),
        "polars": lambda: pl.read_csv("out/**/*.csv.gz"),
    },
    "jsonl": {
        "duckdb": lambda: duckdb.sql("FROM 'out/**/*.jsonl.gz'").pl(),
        "pyarrow": lambda: ds.dataset("out", format="json", partitioning="hive").to_table(),
        "pandas": lambda: pd.concat(
            pd.read_json(p, lines=True) for p in Path("out").rglob("part-*")
        ),
        "polars": lambda: pl.read_ndjson("out/**/*.jsonl.gz"),
    },
}


@pytest.mark.parametrize("format", CALLS)
@pytest.mark.parametrize("tool", CALLS["csv"])
def test_other_tools_open_a_result(format, tool):
    raymr.from_arrow(TABLE).write("out", format=format, compression="gzip", partition_by="day")
    found = pa.table(CALLS[format][tool]())
    names = (
        TABLE.column_names
        if format == "parquet" or tool in ("duckdb", "pyarrow")
        else ["n", "text"]
    )
    assert (
        sorted(found.select(names).to_pylist(), key=lambda row: row["n"])
        == TABLE.select(names).to_pylist()
    )


@pytest.mark.parametrize(
    "flags", ["--write-header", "--format jsonl --compression zstd", "--partition-by source"]
)
def test_built_in_jobs_read_any_result(cli, save, flags):
    save(
        "jobs: [{job: my_edges:edges, output: edges, parts: 2, partition_by: [source]}]", "run.yaml"
    )
    save(
        "import raymr\ndef edges(): return raymr.read_edges([('a', 'b'), ('b', 'c'), ('c', 'd')])",
        "my_edges.py",
    )
    assert cli("run", "run.yaml")[0] == 0
    flags = flags.replace("source", "grandchild").split()
    assert cli("grandparents", "edges", "-o", "out", *flags)[0] == 0
    assert cli("topk", "out", "--column", "grandchild")[1] == "a\t1\nb\t1\n"
    assert raymr.read_edges("out").collect() == [("a", "c"), ("b", "d")]


@pytest.mark.parametrize(
    "options", [{"header": True}, {"format": "jsonl"}, {"format": "csv", "compression": "gzip"}]
)
def test_a_matrix_reads_back(options):
    raymr.read_matrix([[1.5, 0], [2, 3]]).write("out", **options)
    assert raymr.read_matrix("out").to_numpy().tolist() == [[1.5, 0], [2, 3]]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("o.csv", {"compression": "gzip"}, r"out\.csv\.gz"),
        ("o.parquet.gz", {}, "cannot write"),
        ("o.csv", {"parts": 2}, "make a folder"),
        ("o", {"parts": 0}, "from 1"),
        ("o", {"compression": "lzo"}, "gzip or zstd"),
        ("o", {"partition_by": "dya"}, "Did you mean 'day'"),
        ("o", {"partition_by": TABLE.column_names}, "every column"),
        ("o.jsonl", {"header": True}, "Only CSV and TSV"),
    ],
)
def test_what_cannot_be_written(name, options, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.from_arrow(TABLE).write(name, **options)
    assert not os.listdir()
