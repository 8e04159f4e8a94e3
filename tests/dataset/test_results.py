"""Taking, writing and converting a dataset's rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import raymr


def test_take_leaves_later_tasks_unrun():
    data = raymr.from_items(range(200_000)).map(lambda n: [1 // (n - 199_999)])
    assert data.take(2) == [-1, -1]


def test_records_as_text(save):
    records = [("b", [1, "x,y"]), (10, None), ("9", {"k": 1.5}), "line"]
    raymr.from_items(records).write("out.tsv", sort=True)
    assert Path("out.tsv").read_text() == 'line\n10\t\n9\t{"k": 1.5}\nb\t1,"x,y"\n'


@pytest.mark.parametrize("format", ["tsv", "csv", "parquet"])
def test_a_folder_keeps_its_types(on_ray, format):
    rows = [("1.10", None, 1), ("1.1", 2, 2.5), ("7", 3, 3)]
    raymr.from_items(rows).write("out", format=format)
    assert raymr.read_table("out").collect() == rows
    if format == "parquet":
        assert pd.read_parquet("out").shape == (3, 3)


def test_lines_are_written_as_they_were_read(save):
    raymr.read_lines(save('a\tb\n\n"c"\n')).write("out.txt")
    assert Path("out.txt").read_text() == Path("in").read_text()


def test_a_long_vector_is_written_whole():
    raymr.from_items([("k", np.arange(1500)), ("d", {"v": np.arange(1500)})]).write("out.tsv")
    assert "..." not in (text := Path("out.tsv").read_text())
    assert text.count("1499") == 2


def test_data_frames_keep_large_integers_beside_nulls():
    table = raymr.from_arrow({"id": [2**60 + 1, None]})
    assert table.to_pandas()["id"][0] == table.to_polars()["id"][0] == 2**60 + 1


def test_lines_are_strings_until_a_step_changes_their_columns(save):
    lines = raymr.read_lines(save("a\n"))
    assert lines.filter(pl.col("value") == "a").collect() == ["a"]
    assert lines.rename({"value": "line"}).collect() == [("a",)]


def test_a_jobs_rows_get_no_header_after_a_column_step_but_records_do():
    raymr.topk([7]).select("count").write("job.csv")
    raymr.from_items([{"count": 1}]).select("count").write("records.csv")
    assert Path("job.csv").read_text() == "1\n"
    assert Path("records.csv").read_text() == "count\n1\n"
