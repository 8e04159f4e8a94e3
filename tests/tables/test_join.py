import datetime as dt
from collections import Counter

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.tables.join import LEFT, RIGHT, Join, JoinStep
from tests.frames import table

KEYS = st.lists(st.none() | st.integers(0, 3), max_size=6)


def two_loops(lefts, rights, how):
    pairs = [
        (a, b) for a, k in enumerate(lefts) for b, j in enumerate(rights) if k == j is not None
    ]
    met_left, met_right = ({pair[side] for pair in pairs} for side in (LEFT, RIGHT))
    if how in ("semi", "anti"):
        return [(k, a, None) for a, k in enumerate(lefts) if (a in met_left) == (how == "semi")]
    rows = [(lefts[a], a, b) for a, b in pairs]
    if how in ("left", "outer"):
        rows += [(k, a, None) for a, k in enumerate(lefts) if a not in met_left]
    if how in ("right", "outer"):
        rows += [(k, None, b) for b, k in enumerate(rights) if b not in met_right]
    return rows


@pytest.mark.parametrize("how", ["inner", "left", "right", "outer", "semi", "anti"])
@settings(max_examples=10)
@given(lefts=KEYS, rights=KEYS)
def test_either_side_may_be_the_one_that_is_held(task_context, how, lefts, rights):
    sides = [
        Batch(k=pa.array(keys, pa.int64()), **{name: pa.array(range(len(keys)), pa.int64())})
        for name, keys in (("a", lefts), ("b", rights))
    ]
    join = Join(how, [side.to_arrow().schema for side in sides], [["k"], ["k"]], "_right")
    for held in (LEFT, RIGHT):
        unpaired = map(join.emits_unpaired_rows, (1 - held, held))
        step = JoinStep(join, held, join.gives_pairs, *unpaired)
        rows = [row for batch in step([sides[1 - held]], [sides[held]]) for row in batch.records()]
        got = Counter((row.k, row.a, getattr(row, "b", None)) for row in rows)
        assert got == Counter(two_loops(lefts, rights, how))


def test_many_pairs_come_a_few_at_a_time():
    many = table(k=[1] * 1500, text=["x" * 100] * 1500)
    with raymr.connect(memory="8MB"):
        sizes = many.join(many, on="k").map_batches(
            lambda t: {"rows": [len(t)], "bytes": [t.nbytes]}
        )
        ((rows, most),) = sizes.agg(pl.col("rows").sum(), pl.col("bytes").max())
    assert rows == 1500**2
    assert most < 2**21


@pytest.mark.parametrize(
    ("value", "kinds"),
    [
        (-1, (pa.int8(), pa.int64())),
        (2**62, (pa.uint64(), pa.int64())),
        ("7", (pa.string(), pa.large_string())),
        (dt.datetime(2026, 1, 1), (pa.timestamp("s"), pa.timestamp("ns"))),
    ],
)
def test_keys_of_two_widths_meet(value, kinds):
    left, right = (table(k=pa.array([value], kind), v=[n]) for n, kind in enumerate(kinds))
    with raymr.connect(partitions=257):
        assert left.join(right, on="k", how="outer").collect() == [(value, 0, 1)]


def test_struct_keys_with_their_fields_in_another_order_are_refused():
    left, right = (pa.StructArray.from_arrays([[1], [1]], list(names)) for names in ("ab", "ba"))
    with pytest.raises(raymr.InputError, match="Cast one"):
        table(k=left).join(table(k=right), on="k")


@pytest.mark.parametrize("finish", [lambda t: t.sort("v"), lambda t: t.limit(39_000), lambda t: t])
def test_a_broadcast_side_is_computed_once(finish):
    large = raymr.from_arrow({"k": np.arange(40_000) % 7, "v": -np.arange(40_000)})
    with raymr.connect(workers=4, split_size="8KB"):
        joined = finish(large.join(raymr.from_arrow({"k": range(7)}), on="k"))
        assert len(joined.collect()) >= 39_000
    assert joined.stats.retries == 0
