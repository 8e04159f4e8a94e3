"""Records as the rows of a table or a CSV file, and functions on whole batches."""

import csv
import datetime as dt
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


@pytest.mark.parametrize(
    "kind", [pa.timestamp("ns"), pa.timestamp("ns", "Europe/Oslo"), pa.duration("ns")], ids=str
)
@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: [v], lambda v: {"inner": v}])
def test_nanoseconds_survive_a_python_step(kind, wrap):
    times = raymr.from_arrow({"at": pa.array([1000, None, 10**18 + 1], kind)})
    found = times.apply(lambda row: {"at": wrap(row.at)}).to_arrow()["at"]
    assert found.to_pylist() == [wrap(row.at) for row in times]


def test_so_do_those_of_a_time_of_day():
    times = raymr.from_arrow({"at": pa.array([1, 2], pa.time64("ns"))})
    assert times.apply(lambda row: row.at).distinct().count() == 2


@pytest.mark.parametrize("first_rows", [1, 2000])
def test_times_of_several_zones_meet_in_utc(first_rows):
    winter, summer = (dt.datetime.fromisoformat(f"2026-01-01T12:00+0{n}:00") for n in (1, 2))
    times = raymr.from_items([winter] * first_rows + [summer]).to_arrow()["value"]
    assert times.type == pa.timestamp("us", "UTC")
    assert times[-2:].to_pylist() == [winter, summer]


def test_a_time_of_day_does_not_lose_its_zone():
    with pytest.raises(raymr.InputError, match="cannot have a zone"):
        table_of([dt.time(1, tzinfo=dt.UTC)])


@pytest.mark.parametrize("missing", [pd.NA, pd.NaT, np.datetime64("NaT")], ids=repr)
def test_the_missing_values_of_pandas_are_null(missing):
    records = raymr.from_items([{"a": missing, "b": [missing]}, {"a": 1, "b": [HOUR]}])
    assert records.to_arrow().to_pylist()[0] == {"a": None, "b": [None]}
    records.write("out.jsonl")
    assert Path("out.jsonl").read_text().startswith('{"a": null, "b": [null]}')
    pairs = raymr.from_items([(missing, 1), (None, 2)])
    assert pairs.reduce_by_key(max).collect() == [(None, 2)]
    pairs.write("out.csv")
    assert Path("out.csv").read_text() == ",1\n,2\n"


def test_named_tuples_with_their_fields_in_two_orders_are_refused():
    with pytest.raises(raymr.InputError, match="some have the fields"):
        table_of([namedtuple("First", "a b")(1, 2), namedtuple("Second", "b a")(2, 1)])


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


def test_batches(engine):
    def sums(table):
        result = table.group_by("k", use_threads=False).aggregate([("v", "sum")])
        return result.rename_columns({"v_sum": "v"})

    ints = raymr.from_arrow(pa.table({"k": [1, 2, None] * 50, "v": [1] * 150}))
    floats = ints.map_batches(lambda table: {"k": table["k"].cast("double"), "v": table["v"]})
    with raymr.connect(partitions=5):
        result = ints.union(floats).reduce_batches(sums, key="k", combiner=sums)
        assert dict(result) == {1: 100, 2: 100, None: 100}


def test_columns_are_never_mixed_up_by_position(engine):
    ab, ba = (
        raymr.from_arrow(pa.table({name: ["ab".index(name)] for name in names}))
        for names in ("ab", "ba")
    )
    ab, ba = (table.map_batches(lambda rows: rows) for table in (ab, ba))
    assert ab.union(ba).collect() == [(0, 1), (0, 1)]
    with pytest.raises(raymr.InputError, match="same order"):
        ab.apply(lambda row: row).union(ba.apply(lambda row: row)).to_arrow()


@pytest.mark.parametrize("partitions", [None, 3])
def test_a_missing_key_of_reduce_batches_is_refused_at_any_size(partitions):
    table = raymr.from_arrow({"k": [1]}).map_batches(lambda rows: rows)
    with raymr.connect(partitions=partitions), pytest.raises(raymr.InputError, match="'other'"):
        table.reduce_batches(lambda rows: rows, key="other").collect()
