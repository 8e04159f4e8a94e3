from pathlib import Path

import polars as pl

import raymr


def test_lines_are_strings_until_a_step_changes_their_columns(save):
    lines = raymr.read_lines(save("a\n"))
    assert lines.filter(pl.col("value") == "a").collect() == ["a"]
    assert lines.rename({"value": "line"}).collect() == [("a",)]


def test_a_jobs_rows_get_no_header_after_a_column_step_but_records_do():
    raymr.topk([7]).select("count").write("job.csv")
    raymr.from_items([{"count": 1}]).select("count").write("records.csv")
    assert Path("job.csv").read_text() == "1\n"
    assert Path("records.csv").read_text() == "count\n1\n"
