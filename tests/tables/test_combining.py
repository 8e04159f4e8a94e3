import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.tables.combining import Combining, Partial

NUMBERS = st.none() | st.integers(-3, 3)
PARTS = st.lists(st.tuples(st.lists(st.tuples(NUMBERS, NUMBERS)), st.booleans()), min_size=1)
PARTIALS = (Partial("len"), *(Partial(name, "v") for name in ("count", "sum", "min", "max")))


def batch(rows):
    keys, values = (pa.array([row[n] for row in rows], pa.int64()) for n in (0, 1))
    return Batch(k=keys, v=values)


def totals(rows):
    values = [value for _, value in rows if value is not None]
    return len(rows), len(values), sum(values), min(values, default=None), max(values, default=None)


@given(PARTS, st.sampled_from([("k",), ()]))
def test_any_mix_of_rows_and_partial_results_gives_the_same_totals(parts, keys):
    combining, rows = Combining(keys, PARTIALS), [row for own, _ in parts for row in own]
    batches = [combining.combine([batch(own)]) if early else batch(own) for own, early in parts]
    got = combining.combine(batches).records()
    if keys:
        wanted = {key: totals([row for row in rows if row[0] == key]) for key, _ in rows}
        assert len(got) == len(wanted) and {row[0]: row[1:] for row in got} == wanted
    else:
        assert got == [totals(rows)]
