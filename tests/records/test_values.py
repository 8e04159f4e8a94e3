"""A user's values stay what they were, in chunks, pickles and columns."""

import copy
import itertools
import pickle
import threading
from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.records.checksums import checksum
from raymr.records.chunk import batch_records
from raymr.records.classes import definitions_for
from raymr.records.frozen import Freezer, Unpicklable, thaw
from raymr.records.objects import Objects
from raymr.records.pairs import batch_pairs

Pair = namedtuple("Pair", "a b")
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda item: st.lists(item, max_size=2) | st.tuples(item, item) | st.builds(Pair, item, item),
    max_leaves=5,
)


def spoil(value):
    if isinstance(value, list | tuple):
        for item in value:
            spoil(item)
    if isinstance(value, list):
        value.append("spoilt")


@given(VALUES)
def test_a_sealed_value_stays_what_it_was(value):
    before = copy.deepcopy(value)
    item, _ = Freezer().seal(value)
    spoil(value)
    spoil(thaw(item))
    assert repr(thaw(item)) == repr(before)


@pytest.mark.parametrize("wrap", [str, lambda s: (1, (s,)), lambda s: {"a": [s]}, str.encode])
def test_a_size_counts_what_is_deep_inside(wrap):
    assert 10_000 < Freezer().seal(wrap("x" * 10_000))[1] < 10_500


@pytest.mark.parametrize("value", [[iter([1])], {"a": map(abs, [])}, [threading.Lock()]])
def test_what_has_no_pickle_is_kept_as_it_is_and_spoils_no_later_pickle(value):
    freeze = Freezer().freeze
    item = freeze(value)
    assert type(item) is Unpicklable
    assert thaw(item) is value
    assert thaw(freeze(["next"])) == ["next"]


def test_a_local_class_comes_back_as_itself_and_travels_only_with_its_instances():
    class Box:
        pass

    freeze = Freezer().freeze
    item = freeze([Box(), Box()])
    assert list(map(type, thaw(item))) == [Box, Box]
    assert len(definitions_for([item])) == 1
    assert definitions_for([freeze([1])]) == {}


def test_a_users_function_is_frozen_by_value():
    factor = [2]
    item = Freezer().freeze(lambda n: n * factor[0])
    factor[0] = 3
    assert thaw(item)(5) == 10


@pytest.mark.parametrize("collect", [batch_records, batch_pairs])
@pytest.mark.parametrize(
    "record", [lambda text: (1, text), lambda text: (text, 1), lambda text: (1, [text])]
)
def test_late_large_records_do_not_pile_up(collect, record):
    texts = ("x" * (10 if n < 600 else 2**20) for n in range(640))
    assert max(chunk.nbytes for chunk in collect(map(record, texts))) < 3 * 2**20


def test_what_has_no_pickle_still_passes_between_steps():
    locks = raymr.from_items([0]).apply(lambda _: threading.Lock())
    assert locks.apply(lambda lock: lock.locked()).collect() == [False]
    with pytest.raises(raymr.InputError, match="cannot be pickled"):
        locks.collect()


def test_what_has_no_pickle_is_passed_on_before_it_can_change():
    runs = raymr.from_items(["aabb"]).map(itertools.groupby)
    assert runs.apply(lambda run: "".join(run[1])).collect() == ["aa", "bb"]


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
    return Objects.of([Freezer().seal(value)[0] for value in values])


@settings(max_examples=300)
@given(st.lists(COLUMNS, min_size=1, max_size=3))
def test_exactly_the_same_values_come_back(parts):
    values = [value for part in parts for value in part]
    whole = Objects.concat([column(part) for part in parts])
    travelled = pickle.loads(pickle.dumps(whole[np.arange(len(values))[::-1]][1:]))
    assert ascii(travelled.tolist()) == ascii(values[::-1][1:])


def test_plain_values_need_no_pickles():
    assert column([(1, "a", None), None, (2, None, 0.5)]).shape.is_plain
    assert not column([1, 1.0]).shape.is_plain


ROWS = [(1, "a"), (2, "b")]


@pytest.mark.parametrize(
    ("before", "after", "same_plain", "same_whole"),
    [
        (ROWS, ROWS, True, True),
        (ROWS, ROWS[::-1], True, False),
        ([{1}, {2}], [{1}, {3}], True, False),
        (ROWS, [(1, "b"), (2, "a")], False, False),
    ],
)
def test_plain_values_count_in_any_order_and_the_whole_in_its_own(
    before, after, same_plain, same_whole
):
    first, second = (checksum(*batch_records(records)) for records in (before, after))
    assert (first.plain == second.plain) == same_plain
    assert (first.whole == second.whole) == same_whole
