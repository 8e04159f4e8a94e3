"""Which keys meet, what counts as a pair, and keys that are named fields."""

import datetime as dt
from collections import Counter, namedtuple
from dataclasses import dataclass
from enum import Enum
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.records.pairs import batch_pairs, hash_keys, rank_keys
from raymr.records.stand_ins import Fields

NUMBERS = st.lists(st.integers(-3, 3), min_size=1)
MIXED = st.lists(st.sampled_from([0, False, -0.0, 1, True, 1.0, 2.5, 2**70, 2.0**70]), min_size=1)
VALUES = st.sampled_from([1, 1, 1, True, 1.0, None, "a", (1,), [1]])


def total(key, values):
    yield key, sum(values)


def batch_of(keys):
    (batch,) = batch_pairs((key, None) for key in keys)
    return batch


@given(st.lists(st.tuples(st.sampled_from(["a", "b" * 70, 1, None, (1, "a")]), VALUES)))
def test_pairs_come_back_as_they_were(pairs):
    found = [tuple(row) for batch in batch_pairs(pairs) for row in batch.records()]
    assert repr(found) == repr(pairs)


@given(NUMBERS | MIXED)
def test_ranks_are_places_among_the_sorted_first_keys(keys):
    ranks, distinct = rank_keys(batch_of(keys).columns["key"])
    wanted = sorted(dict.fromkeys(keys))
    assert repr(distinct.tolist()) == repr(wanted)
    assert ranks.tolist() == list(map(wanted.index, keys))


def test_a_keys_hash_does_not_depend_on_its_neighbours():
    keys = [1, 2.5, "a", b"a", None, (1, "a"), (1, (2, None)), 2**70]
    assert hash_keys(batch_of(keys)).tolist() == [hash_keys(batch_of([key]))[0] for key in keys]


@pytest.mark.parametrize(
    ("mapper", "message"),
    [
        (lambda n: (n, 1), r"bare tuple \(5, 1\)"),
        (lambda n: "ab", "bare str"),
        (lambda n: ["ab"], "'ab' .* is no .key, value. pair"),
        (lambda n: [(n, 1, 2)], r"\(5, 1, 2\) .* is no"),
        (lambda n: [([n], 1)], r"\(\[5\], 1\) .* unusable key"),
        (lambda n: [((n, range(2)), 1)], "unusable key"),
    ],
)
def test_a_wrong_shape_shows_the_record(mapper, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.from_items([5]).map(mapper).reduce(total).collect()


TWICE = dt.datetime(2021, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"))


class Masked(Enum):
    A, B = "ab"

    def __repr__(self):
        return "masked"


@dataclass(frozen=True)
class Flag:
    on: bool


@pytest.mark.parametrize("partitions", [1, 5])
@pytest.mark.parametrize(
    "keys",
    [
        [np.datetime64(n, "ns") for n in (1, 2, 1000, 1001)],
        [np.timedelta64(n, "ns") for n in (1, 2, 1000, 1001)],
        [TWICE, TWICE.replace(fold=1)],
        list(Masked),
        [Flag(True), Flag(np.True_), Flag(False)],
    ],
)
def test_keys_meet_if_they_are_equal_and_only_then(keys, partitions):
    with raymr.connect(partitions=partitions):
        counts = raymr.from_items(keys * 2).count_by().collect()
    assert sorted(count for _, count in counts) == sorted(Counter(keys * 2).values())


Point = namedtuple("Point", "x y")


@pytest.mark.parametrize("record", [Point(1, 2), {"x": 1, "y": 2}])
def test_fields_are_read_by_name(record):
    assert Fields(("y", "x"))(record) == (2, 1)
    assert Fields(("y",))(record) == (2,)
    assert Fields(("y",), bare=True)(record) == 2


@pytest.mark.parametrize("record", [Point(1, 2), {"x": 1}, (1, 2), None])
def test_a_record_without_the_field_is_shown(record):
    with pytest.raises(raymr.InputError, match=r"lacks a field of \['count'\]"):
        Fields(("count",))(record)


def test_nulls_sort_first_in_each_field():
    points = [Point(None, None), Point(None, -1), Point(-1, None), Point(-1, 0), Point(0, None)]
    assert sorted(points[2:] + points[:2], key=Fields(("x", "y"), nulls_first=True)) == points


def test_distinct_keeps_each_keys_first_record():
    assert sorted(raymr.from_items(range(50, 0, -1)).distinct(lambda n: n % 3)) == [48, 49, 50]
