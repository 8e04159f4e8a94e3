import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr

VALUES = st.integers(-9, 9) | st.text('a,"\n', min_size=1, max_size=2)


@settings(max_examples=15)
@given(st.lists(st.dictionaries(st.sampled_from("abc"), VALUES, min_size=1), min_size=1))
def test_a_csv_file_has_every_field_in_the_order_met(records):
    raymr.from_items(records).write("out.csv", overwrite=True)
    names = list(dict.fromkeys(name for record in records for name in record))
    with open("out.csv", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [names, *([str(record.get(name, "")) for name in names] for record in records)]


@pytest.mark.parametrize(
    ("records", "message"), [([{"a": 1}, (1,)], "is no dict"), ([{1: 1}, {"1": 2}], "Two columns")]
)
def test_records_that_fit_no_header_are_refused(records, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.from_items(records).write("out.csv")
