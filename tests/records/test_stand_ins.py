from collections import namedtuple

import pytest

import raymr
from raymr.records.stand_ins import Fields

Point = namedtuple("Point", "x y")


@pytest.mark.parametrize("record", [Point(1, 2), {"x": 1, "y": 2}])
def test_fields_are_read_by_name(record):
    assert Fields(("y", "x"))(record) == (2, 1)
    assert (Fields(("y",))(record), Fields(("y",), bare=True)(record)) == ((2,), 2)


@pytest.mark.parametrize("record", [Point(1, 2), {"x": 1}, (1, 2), None])
def test_a_record_without_the_field_is_shown(record):
    with pytest.raises(raymr.InputError, match=r"lacks a field of \['count'\]"):
        Fields(("count",))(record)


def test_nulls_sort_first_in_each_field():
    points = [Point(None, None), Point(None, -1), Point(-1, None), Point(-1, 0), Point(0, None)]
    assert sorted(points[2:] + points[:2], key=Fields(("x", "y"), nulls_first=True)) == points


def test_distinct_keeps_each_keys_first_record():
    assert sorted(raymr.from_items(range(50, 0, -1)).distinct(lambda n: n % 3)) == [48, 49, 50]
