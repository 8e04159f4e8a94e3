"""Looking at a dataset with repr, show and explain."""

from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest

import raymr
from raymr.dataset.display import format_table
from tests.frames import table

c = pl.col


def test_repr_and_schema_run_nothing(save):
    data = raymr.read_table(save("city,n\nOslo,9\n")).with_columns(half=pl.col("n") / 2)
    assert repr(data).splitlines()[0] == "raymr.Dataset [city: string, n: int64, half: double]"
    assert data.schema.types[1] == pa.int64()
    assert data.apply(print).schema is None
    assert data.stats is None


def test_repr_survives_a_missing_file_and_a_long_plan():
    data = raymr.read_lines("missing\x1b")
    assert "missing\\x1b" in repr(data)
    for _ in range(2000):
        data = data.apply(str)
    assert len(repr(data).splitlines()) == 22


def test_show(capsys):
    raymr.from_arrow({"name": ["a\nb\x1b", None, "c"], "n": [5, 100, 7]}).show(2)
    raymr.from_items([{"a": 1}, "b"]).show()
    raymr.from_arrow({"a": [1]}).filter(a=2).show()
    assert capsys.readouterr().out.splitlines() == [
        "┌──────────┬─────┐",
        "│ name     ┆   n │",
        "╞══════════╪═════╡",
        "│ a\\nb\\x1b ┆   5 │",
        "│ null     ┆ 100 │",
        "└──────────┴─────┘",
        *("{'a': 1}", "'b'"),
        *("┌───┐", "│ a │", "╞═══╡", "└───┘"),
    ]


def test_show_gives_every_row_and_column_that_was_asked_for(capsys):
    table(**{f"column {n}": range(1000, 1030) for n in range(30)}).show(25)
    printed = capsys.readouterr().out
    assert printed.count("column") == 30
    assert printed.count("1024") == 30
    assert "…" not in printed


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pa.array([0, 2**64 - 1], pa.uint64()), str(2**64 - 1)),
        (pa.array([Decimal(10**50)], pa.decimal256(60)), "1" + "0" * 38 + "…"),
        (pa.array([["\x1b"]]), "['\\x1b']"),
        (pa.array([None, 0.5]), "0.5"),
    ],
)
def test_show_takes_any_type_and_any_name(capsys, column, text):
    raymr.from_arrow(pa.table({"\x1b": column, "": column})).show()
    printed = capsys.readouterr().out
    assert printed.count(text) >= 2
    assert "\x1b" not in printed
    assert "column" not in printed


def test_show_keeps_the_digits_of_integers():
    rows = [(2**200, 2**60 + 1), (1, 0.5)]
    printed = format_table(rows, ["a", "b"])
    assert str(2**60 + 1) in printed
    assert "null" not in printed


def counted(record):
    raymr.counter("calls").add()
    yield record


def test_a_branch_inside_a_branch_keeps_its_rails():
    a, b, last = (raymr.from_items(range(n)) for n in (1, 2, 3))
    assert a.union(b).union(last).explain().splitlines() == [
        "union",
        "├─ union",
        "│  ├─ take 1 records from memory",
        "│  └─ take 2 records from memory",
        "└─ take 3 records from memory",
    ]


def test_explain_shows_a_tree_and_runs_nothing():
    left = table(k=[1], v=[2]).map(counted).filter(c("v") > 1)
    joined = left.join(left.drop("v"), on="k", how="outer")
    assert joined.explain().splitlines() == [
        "outer join on k, by shuffle",
        f"├─ [1] filter {c('v') > 1}",
        "│  find the columns and their types",
        "│  map counted as columns",
        "│  take 1 rows from memory",
        "└─ drop v",
        "   the rows of [1]",
    ]
    assert joined.stats is None
