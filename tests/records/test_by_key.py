"""`cogroup` and `aggregate_by_key`, against dicts, and what Spark's users are told."""

from collections import defaultdict
from operator import add

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr

PAIRS = st.lists(
    st.tuples(
        st.integers(0, 5) | st.none(),
        st.integers() | st.none() | st.lists(st.text(max_size=2), max_size=2),
    ),
    max_size=40,
)
SETTINGS = st.fixed_dictionaries(
    {"memory": st.sampled_from([1500, "1GB"]), "workers": st.integers(1, 3)}
)


def appended(values, value):
    values.append(value)
    return values


@given(PAIRS, PAIRS, SETTINGS)
def test_cogroup(lefts, rights, settings):
    wanted = defaultdict(lambda: ([], []))
    for side, pairs in enumerate([lefts, rights]):
        for key, value in pairs:
            wanted[key][side].append(value)
    with raymr.connect(**settings):
        found = raymr.from_items(lefts).cogroup(raymr.from_items(rights)).collect()
    assert len(found) == len(wanted)
    assert dict(found) == wanted


@given(PAIRS, SETTINGS)
def test_aggregate_by_key_folds_in_input_order(pairs, settings):
    wanted = defaultdict(list)
    for key, value in pairs:
        wanted[key].append(value)
    with raymr.connect(**settings):
        assert dict(raymr.from_items(pairs).aggregate_by_key([], appended, add)) == wanted


def test_each_key_starts_from_its_own_zero_and_little_is_shuffled(engine):
    def noted(total, value):
        total["seen"].add(value)
        return total

    zero = {"seen": set()}
    pairs = raymr.from_items((n % 2, n % 4) for n in range(10_000))
    data = pairs.aggregate_by_key(zero, noted, lambda a, b: {"seen": a["seen"] | b["seen"]})
    assert dict(data) == {0: {"seen": {0, 2}}, 1: {"seen": {1, 3}}}
    assert zero == {"seen": set()}
    assert sum(rows for stage in data.stats.stages for rows in stage.partition_rows) < 100


def test_sparks_names_point_to_ours():
    data = raymr.from_items([])
    with pytest.raises(AttributeError, match="use aggregate_by_key"):
        data.aggregateByKey  # noqa: B018
    with pytest.raises(AttributeError, match="has no attribute 'colect'"):
        data.colect  # noqa: B018
