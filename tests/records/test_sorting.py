from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pytest

import raymr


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
