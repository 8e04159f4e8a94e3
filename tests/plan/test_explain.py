import polars as pl

import raymr
from tests.frames import table

c = pl.col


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
        "│  map counted",
        "│  take 1 rows from memory",
        "└─ drop v",
        "   the rows of [1]",
    ]
    assert joined.stats is None
