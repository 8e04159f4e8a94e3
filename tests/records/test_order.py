"""Sorting records, and the steps that go by their positions."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pytest

import raymr
from tests.frames import table


class Offer(NamedTuple):
    name: str
    price: int

    def __lt__(self, other):
        return self.price < other.price


def test_a_named_tuple_sorts_in_its_own_way():
    offers = [Offer("a", 3), Offer("b", 1), Offer("c", 2)]
    assert raymr.from_items(offers).sort().collect() == sorted(offers)


@pytest.mark.parametrize("make", [Decimal, lambda text: [float(text)]])
def test_nan_comes_last_in_any_key(make):
    assert raymr.from_items(["3", "nan", "1"]).sort(make).collect() == ["1", "3", "nan"]


def test_arrays_have_no_order():
    with pytest.raises(raymr.InputError, match="cannot be sorted"):
        raymr.from_items([np.arange(2), np.arange(2)]).sort().collect()


@pytest.mark.parametrize(
    "data", [raymr.from_items(range(5000)), table(n=range(5000))], ids=["records", "table"]
)
def test_samples_and_shuffles_follow_the_seed_alone(engine, data):
    records = data.collect()
    sample = data.sample(0.1, seed=1).collect()
    assert 430 < len(sample) < 570
    assert sample == sorted(sample)
    assert sample != data.sample(0.1, seed=2).collect()
    mixed = data.shuffle(seed=1).collect()
    assert sorted(mixed) == records
    assert mixed != records
    assert mixed != data.shuffle().collect()
    with raymr.connect(partitions=7, memory="100KB", workers=1):
        assert data.cache().sample(0.1, seed=1).collect() == sample
        assert data.shuffle(seed=1).collect() == mixed
    assert data.sample(0).count() == 0
    assert data.sample(1).count() == 5000


def test_an_index():
    assert raymr.from_items("abc" * 9).with_index().collect() == list(enumerate("abc" * 9))
    indexed = table(s=list("abc" * 9)).with_index().to_arrow()
    assert indexed.to_pydict() == {"index": list(range(27)), "s": list("abc" * 9)}
