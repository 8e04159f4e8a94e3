"""Grouping each key's values, and calling reducers and combiners on them."""

import pytest

import raymr
from raymr.engine.shuffle import mapper


def listed(key, values):
    yield key, list(values)


def test_a_partitions_keys_come_in_key_order():
    keys = [None, -1, 2.5, 10, "9", "10", "007", "a", b"a", (1, "b")]
    with raymr.connect(partitions=1):
        groups = raymr.from_items((key, n) for n in range(5) for key in keys[::-1]).reduce(listed)
        assert groups.collect() == [(key, [0, 1, 2, 3, 4]) for key in keys]


def test_values_may_be_sorted_by_what_only_python_can_compare():
    pairs = [(n % 2, n) for n in range(20)]
    groups = raymr.from_items(pairs).reduce(listed, sort_values=lambda n: [n % 3])
    assert dict(groups) == {k: sorted(range(k, 20, 2), key=lambda n: n % 3) for k in (0, 1)}


def test_a_keys_rows_stay_one_group_across_pieces():
    rows = raymr.from_arrow({"k": [n % 3 for n in range(300)], "text": ["x" * 4000] * 300})
    with raymr.connect(partitions=1):
        sizes = rows.reduce(lambda key, group: [(key, len(list(group)))], key="k").collect()
    assert sizes == [(0, 100), (1, 100), (2, 100)]


@pytest.mark.parametrize("rows", [6, 60_000])
def test_values_cannot_be_read_after_their_reducer_has_moved_on(engine, rows):
    earlier = []

    def late(_, values):
        yield sum(map(sum, earlier))
        earlier.append(values)

    pairs = raymr.from_items((n % 3, n) for n in range(rows))
    assert sum(pairs.reduce(lambda _, values: [values]).apply(sum)) == sum(range(rows))
    with raymr.connect(partitions=1), pytest.raises(raymr.InputError, match=r"list\(values\)"):
        pairs.reduce(late).collect()


def test_a_reducer_may_leave_values_unread():
    pairs = raymr.from_items((n % 3, n) for n in range(90_000))
    assert sorted(pairs.reduce(lambda _, values: [next(values)])) == [0, 1, 2]


def in_one_task(pairs):
    return raymr.from_items([0]).map(lambda _: pairs)


def test_a_key_with_one_value_is_left_alone():
    def marked(key, values):
        yield key, f"({''.join(values)})"

    pairs = in_one_task([(1, "a"), (2, "b"), (1.0, "c"), (3, "d"), (True, "e")])
    combined = pairs.reduce(lambda key, values: [(key, *values)], combiner=marked)
    assert dict(combined) == {1: "(ace)", 2: "b", 3: "d"}


def test_a_combiner_may_yield_nothing():
    pairs = in_one_task([(1, 1), (1, 1)])
    assert pairs.reduce(lambda key, _: [key], combiner=lambda *_: []).collect() == []


@pytest.mark.parametrize("record", [(2, 5), 5, (1, 5, 5)])
def test_a_combiner_has_to_keep_its_key(record):
    pairs = in_one_task([(1, 2), (1, 3)])
    with pytest.raises(raymr.InputError, match="with the key that it was given"):
        pairs.reduce(lambda key, _: [key], combiner=lambda *_: [record]).collect()


def test_a_combiner_that_does_not_shrink_the_data_stops(monkeypatch):
    def useless(key, values):
        for value in values:
            raymr.counter("combined").add()
            yield key, value

    monkeypatch.setattr(mapper, "TRIAL_ROWS", 1000)
    pairs = raymr.from_items([0]).map(lambda _: ((n % 5, n) for n in range(100_000)))
    sums = pairs.reduce(lambda key, values: [sum(values)], combiner=useless)
    assert sum(sums) == sum(range(100_000))
    assert 0 < sums.stats.counters["combined"] < 20_000
