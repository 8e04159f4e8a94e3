import pytest

import raymr
from raymr.engine.shuffle import mapper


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
