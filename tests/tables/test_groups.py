import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.tables.groups import Firsts, keep_leaders
from tests.frames import table

ROWS = st.lists(st.tuples(st.none() | st.integers(0, 3), st.integers(0, 3)), min_size=1)


def batches(rows):
    keys, values = (pa.array(column, pa.int64()) for column in zip(*rows, strict=True))
    whole = Batch(k=keys, v=values, n=pa.array(range(len(rows))))
    return [whole[start : start + 3] for start in range(0, len(rows), 3)]


def first_of_each_key(rows, count):
    return [row for n, row in enumerate(rows) if [r[0] for r in rows[:n]].count(row[0]) < count]


@given(ROWS)
def test_the_first_row_of_each_key_is_kept_across_batches(rows):
    firsts = Firsts(["k"])
    for batch in batches(rows):
        firsts.add(batch)
    kept = [row for batch in firsts.result() for row in batch.records()]
    assert kept == first_of_each_key([(*row, n) for n, row in enumerate(rows)], 1)


@given(ROWS, st.integers(0, 3))
def test_leaders_are_each_keys_first_rows_of_a_stable_sort(rows, count):
    ranked = sorted([(*row, n) for n, row in enumerate(rows)], key=lambda row: row[1])
    got = keep_leaders(["k"], by("v"), count, batches(rows)).records()
    assert sorted(got, key=lambda row: row[1:]) == first_of_each_key(ranked, count)


def test_folding_many_times_keeps_the_first_of_ties():
    data = table(k=[n % 2 for n in range(600)], v=[n % 5 for n in range(600)], n=range(600))
    with raymr.connect(memory="12KB"):
        assert sorted(row.n for row in data.group_by("k").top(2, "v")) == [4, 9, 14, 19]
