import datetime as dt

import pytest

import raymr
from raymr.records.tabulating import table_of

DAY, HOUR = dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 5)


@pytest.mark.parametrize(
    "values", [(DAY, HOUR), (HOUR, HOUR.replace(tzinfo=dt.UTC)), (1.5, True), (DAY, 5), ("a", b"b")]
)
@pytest.mark.parametrize(
    "wrap", [lambda v: v, lambda v: (1, v), lambda v: {"a": v}, lambda v: {"a": [{"b": v}]}]
)
def test_no_value_is_turned_into_another_kind(values, wrap):
    with pytest.raises(raymr.InputError, match="one column holds both"):
        table_of(list(map(wrap, values)))


def test_numbers_widen_and_nones_fit_anywhere():
    records = [{"a": 1, "b": [None]}, {"a": 2.5, "b": None}, {"a": None, "b": [DAY]}]
    assert table_of(records).to_pylist() == records


def test_empty_tuples_are_rows():
    assert len(table_of([(), ()])) == 2
