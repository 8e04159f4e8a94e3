import pickle

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from raymr.records.frozen import Freezer
from raymr.records.objects import Objects

LEAVES = [
    st.integers(),
    st.floats(),
    st.booleans(),
    st.text("a\0\ud83d"),
    st.binary(),
    st.dates(),
    st.datetimes(),
    st.timedeltas(),
    st.decimals(),
    st.lists(st.integers(), max_size=1),
]
KINDS = st.recursive(
    st.sampled_from(LEAVES),
    lambda kinds: st.one_of(
        st.lists(kinds, max_size=3).map(lambda fields: st.tuples(*fields)),
        kinds.map(lambda kind: kind | st.none()),
    ),
    max_leaves=4,
)
COLUMNS = KINDS.flatmap(lambda kind: st.lists(kind, min_size=1, max_size=5))


def column(values):
    return Objects.of([Freezer().sealed(value)[0] for value in values])


@settings(max_examples=300)
@given(st.lists(COLUMNS, min_size=1, max_size=3))
def test_exactly_the_same_values_come_back(parts):
    values, whole = sum(parts, []), Objects.concat([column(part) for part in parts])  # noqa: RUF017
    travelled = pickle.loads(pickle.dumps(whole[np.arange(len(values))[::-1]][1:]))
    assert ascii(travelled.tolist()) == ascii(values[::-1][1:])


def test_plain_values_need_no_pickles():
    assert column([(1, "a", None), None, (2, None, 0.5)]).shape.is_plain
    assert not column([1, 1.0]).shape.is_plain
