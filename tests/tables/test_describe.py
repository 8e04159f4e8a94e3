import polars as pl
import pyarrow as pa
import pytest

import raymr
from tests.frames import random_frame, table


def profile(column):
    kind = column.dtype
    extremes = [None] * 2 if kind.is_nested() else [str(column.min()), str(column.max())]
    spread = [None] * 2
    if kind.is_numeric():
        spread = [column.cast(float).mean(), column.cast(float).std()]
    return column.name, column.count(), column.null_count(), *extremes, *spread


def test_each_type_of_column():
    frame = random_frame(1, 500).with_columns(
        level=pl.Series(["low", "high"] * 250, dtype=pl.Enum(["low", "high"])),
        wait=pl.duration(seconds="n"),
        raw=pl.col("s").cast(pl.Binary),
    )
    found = raymr.from_arrow(frame).describe().collect()
    assert found == [pytest.approx(profile(column), nan_ok=True) for column in frame]


def test_columns_without_values():
    rows = table(a=[1], nothing=[None])
    assert rows.describe().collect()[1] == ("nothing", 0, 1, None, None, None, None)
    assert rows.limit(0).describe().collect()[0] == ("a", 0, 0, None, None, None, None)
    assert raymr.from_items([]).describe().collect() == []


def test_a_year_that_python_lacks():
    (row,) = table(day=pa.array([0, 3_000_000], pa.date32())).describe()
    assert (row.min, row.max) == ("1970-01-01", "10183-09-21")


def test_records_and_names_that_look_like_patterns():
    found = raymr.from_items([{"*": 1, "len": 5}, {"*": 3, "len": None}]).describe()
    assert [row[:6] for row in found] == [("*", 2, 0, "1", "3", 2), ("len", 1, 1, "5", "5", 5)]


def test_text_that_looks_like_numbers_is_only_counted(save):
    found = raymr.read_table(save('id,n\n"10",1\n"9",2\n', "in.csv")).describe().collect()
    assert found[0] == ("id", 2, 0, None, None, None, None)
