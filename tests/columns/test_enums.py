"""Enums keep their order, wherever they come from and go to."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import raymr
from tests.frames import table

c = pl.col
LEVELS = ["low", "mid;é", "unused", "high"]
VALUES = ["high", None, "low", "mid;é", "high"]
IN_ORDER = [None, "low", "mid;é", "high", "high"]
FRAME = pl.DataFrame({"p": pl.Series(VALUES, dtype=pl.Enum(LEVELS)), "n": range(5)})
PANDAS = pd.DataFrame({"p": pd.Categorical(VALUES, LEVELS, ordered=True), "n": range(5)})


def read_back(write, path="saved"):
    write(path)
    return raymr.read_table(path)


def by_raymr(**options):
    return lambda: read_back(lambda path: raymr.from_arrow(FRAME).write(path, **options))


SOURCES = {
    "polars": lambda: raymr.from_arrow(FRAME),
    "pandas": lambda: raymr.from_arrow(PANDAS),
    "a cast": lambda: table(p=VALUES, n=range(5)).with_columns(c("p").cast(pl.Enum(LEVELS))),
    "a function": lambda: raymr.from_arrow(FRAME).map_batches(lambda rows: rows.to_pandas()),
    "a checkpoint": lambda: raymr.from_arrow(FRAME).checkpoint("saved"),
    "polars' file": lambda: read_back(lambda path: FRAME.write_parquet(path, row_group_size=2)),
    "pandas' file": lambda: read_back(lambda path: PANDAS.to_parquet(path, row_group_size=2)),
    "parquet": by_raymr(format="parquet"),
    "csv": by_raymr(format="csv"),
    "json lines": by_raymr(format="jsonl"),
    "folders": by_raymr(partition_by="p"),
}


@pytest.mark.parametrize("source", SOURCES)
def test_steps_go_by_the_order_of_the_categories(source):
    levels = SOURCES[source]()
    assert [row.p for row in levels.sort("p")] == IN_ORDER
    assert levels.agg(c("p").min(), top=c("p").max()).collect() == [("low", "high")]
    assert levels.filter(c("p") > "low").count() == 3
    assert levels.to_polars().schema["p"] == pl.Enum(LEVELS)


def test_an_enum_inside_a_list_or_struct(engine):
    nested = raymr.from_arrow(FRAME).group_by("n").agg("p").with_columns(s=pl.struct("p"))
    assert nested.sort("s").select("n").collect() == [(1,), (2,), (3,), (0,), (4,)]
    lists = read_back(lambda path: nested.write(path, format="parquet"))
    assert lists.to_polars().schema["p"] == pl.List(pl.Enum(LEVELS))


def test_other_tools_get_an_ordered_dictionary():
    raymr.from_arrow(FRAME).write("out.parquet")
    assert pl.read_parquet("out.parquet").equals(FRAME)
    for frame in pd.read_parquet("out.parquet"), raymr.from_arrow(FRAME).to_pandas():
        assert list(frame["p"].cat.categories) == LEVELS
    assert pa.types.is_dictionary(raymr.from_arrow(FRAME).schema.field("p").type)


def test_it_meets_text_and_other_enums_as_text():
    levels, texts = raymr.from_arrow(FRAME), table(p=["high", "other"])
    with raymr.connect(partitions=3):
        assert levels.join(texts, on="p", how="outer").count() == 6
    others = texts.with_columns(c("p").cast(pl.Enum(["other", "high"])))
    for side in texts, others:
        assert levels.union(side).agg(c("p").max()).collect() == [("other",)]


def test_a_categorical_without_an_order_is_text():
    categories = raymr.from_arrow(FRAME.with_columns(c("p").cast(pl.Categorical)))
    assert categories.top(1, "p").select("p").collect() == [("mid;é",)]
