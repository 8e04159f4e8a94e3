import copy
import threading
from collections import namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.records.classes import definitions_for
from raymr.records.frozen import Freezer, Unpicklable, thaw

Pair = namedtuple("Pair", "a b")
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda own: st.lists(own, max_size=2) | st.tuples(own, own) | st.builds(Pair, own, own),
    max_leaves=5,
)


def spoil(value):
    for item in value if isinstance(value, list | tuple) else ():
        spoil(item)
    if isinstance(value, list):
        value.append("spoilt")


@given(VALUES)
def test_a_sealed_value_stays_what_it_was(value):
    before, (item, _) = copy.deepcopy(value), Freezer().sealed(value)
    spoil(value), spoil(thaw(item))
    assert repr(thaw(item)) == repr(before)


@pytest.mark.parametrize("wrap", [str, lambda s: (1, (s,)), lambda s: {"a": [s]}, str.encode])
def test_a_size_counts_what_is_deep_inside(wrap):
    assert 10_000 < Freezer().sealed(wrap("x" * 10_000))[1] < 10_500


@pytest.mark.parametrize("value", [[iter([1])], {"a": map(abs, [])}, [threading.Lock()]])
def test_what_has_no_pickle_is_kept_as_it_is_and_spoils_no_later_pickle(value):
    freeze = Freezer().freeze
    assert type(item := freeze(value)) is Unpicklable and thaw(item) is value
    assert thaw(freeze(["next"])) == ["next"]


def test_a_local_class_comes_back_as_itself_and_travels_only_with_its_instances():
    class Box:
        pass

    freeze = Freezer().freeze
    item = freeze([Box(), Box()])
    assert list(map(type, thaw(item))) == [Box, Box]
    assert (len(definitions_for([item])), definitions_for([freeze([1])])) == (1, {})


def test_a_users_function_is_frozen_by_value():
    factor = [2]
    item = Freezer().freeze(lambda n: n * factor[0])
    factor[0] = 3
    assert thaw(item)(5) == 10
