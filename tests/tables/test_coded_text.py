"""Text that Parquet stores as a dictionary stays coded through the steps, and that never shows."""

import pickle
from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from raymr.columns.batch import Batch
from raymr.columns.coded import Coded
from tests.frames import assert_same

c = pl.col
ROWS = 6000


@pytest.fixture
def frame():
    """Each row group has a dictionary of its own, and the last has values that the others lack."""
    rng = np.random.default_rng(0)
    words = ["", "7", "007", "é", "pear", None]
    kinds = [words[n] for n in rng.integers(len(words), size=ROWS - 500)] + ["fig"] * 500
    names = [f"name {n}" for n in rng.integers(400, size=ROWS)]
    frame = pl.DataFrame({"kind": kinds, "name": names, "n": np.arange(ROWS)})
    pq.write_table(frame.to_arrow(), "t.parquet", row_group_size=2000)
    return frame


def sizes(rows):
    return rows.group_by("kind").agg(size=pl.len())


STEPS = {
    "filter": lambda t: t.filter(c("kind") != "7", c("n") % 3 == 0),
    "filter of nulls": lambda t: t.filter(c("kind").is_null() & c("name").str.ends_with("1")),
    "filter of two texts": lambda t: t.filter(c("kind") < c("name")).select("n"),
    "text from text": lambda t: t.with_columns(c("kind").fill_null("?").str.to_uppercase()),
    "group": lambda t: t.group_by("kind", "name").agg(c("n").max(), known=c("kind").count()),
    "group by a part": lambda t: t.group_by(c("name").str.head(6)).agg(c("kind").min()),
    "join": lambda t: t.join(sizes(t), on="kind", how="left"),
    "anti join": lambda t: t.join(sizes(t).filter(c("size") > 600), on="kind", how="anti"),
    "sort": lambda t: t.sort("kind", "name", "n").limit(1500),
    "cast of the rows that are left": lambda t: t.filter(c("kind").is_in(["7", "007"])).select(
        c("kind").cast(pl.Int64)
    ),
}


@pytest.mark.parametrize("step", STEPS)
def test_steps_give_the_rows_that_polars_does(frame, step):
    assert_same(STEPS[step](raymr.read_table("t.parquet")), STEPS[step](frame))


@pytest.mark.parametrize("name", ["kind", "name"])
def test_rows_are_counted_by_their_codes(frame, name):
    counts = raymr.read_table("t.parquet").filter(c("kind").ne_missing("é")).count_by(name)
    expected = frame.filter(c("kind").ne_missing("é"))[name].value_counts()
    assert Counter(map(tuple, counts)) == Counter(expected.rows())


def test_python_functions_get_plain_text(frame, engine):
    rows = raymr.read_table("t.parquet").select("kind", "name")
    assert rows.apply(lambda row: (row.kind, row.name[:6])).collect() == [
        (kind, name[:6]) for kind, name, _ in frame.rows()
    ]
    assert sorted(rows.select("name", "kind").reduce(lambda k, v: [(k, len(list(v)))])) == sorted(
        frame["name"].value_counts().rows()
    )


@pytest.mark.parametrize("path", ["out", "out.parquet"])
def test_other_tools_read_it_back_as_text(frame, engine, path):
    raymr.read_table("t.parquet").write(path, format="parquet")
    files = "out/*.parquet" if path == "out" else path
    assert pq.read_table(path).schema.types == [pa.large_string(), pa.large_string(), pa.int64()]
    assert pl.read_parquet(files).equals(frame)
    assert duckdb.sql(f"FROM '{files}'").fetchall() == frame.rows()


def test_a_long_text_that_repeats_is_decoded_within_the_memory():
    pq.write_table(pa.table({"text": ["x" * 10_000, "y"] * 3000}), "t.parquet")
    with raymr.connect(memory="8MB"):
        batches = raymr.read_table("t.parquet").map_batches(lambda t: {"bytes": [t.nbytes]})
        ((total, most),) = batches.agg(total=c("bytes").sum(), most=c("bytes").max())
    assert total > 30_000_000
    assert most < 2 * 2**20


def test_a_filter_on_a_large_dictionary_still_checks_the_pages(tmp_path):
    names = pa.table({"name": [f"name {n}" for n in range(2000)]})
    pq.write_table(names, "t.parquet", compression="none", write_page_checksum=True)
    file = tmp_path / "t.parquet"
    file.write_bytes(file.read_bytes().replace(b"name 1234", b"name 1235"))
    with pytest.raises(raymr.RaymrError, match=r"t\.parquet"):
        raymr.read_table("t.parquet").filter(c("name").str.contains("123")).collect()


def test_an_expression_sees_no_value_that_a_filter_has_removed():
    pq.write_table(pa.table({"text": ["2"] * 999 + [str(10**15)]}), "t.parquet")
    short = raymr.read_table("t.parquet").filter(c("text").str.len_bytes() < 3)
    ranges = short.select(pl.int_ranges(0, c("text").cast(pl.Int64)))
    assert ranges.collect() == [([0, 1],)] * 999


def test_rows_keep_no_more_text_alive_than_they_hold():
    values = pa.array(["short", "long" * 10_000])
    rows = Batch(text=Coded(values, np.array([0] * 99 + [1], np.int32)))
    short = rows.take(np.arange(99))
    assert len(pickle.dumps(short)) < 2000
    assert len(pickle.dumps(Batch.concat([rows[:50], rows[50:99]]))) < 2000
