"""What a step chooses by position is the same in every result."""

import json
from pathlib import Path

import polars as pl
import pytest

import raymr
from tests.frames import table

c = pl.col
ROWS = 400
CHOICES = {
    "sample": lambda rows: rows.sample(0.3),
    "limit": lambda rows: rows.limit(50),
    "sorted limit": lambda rows: rows.sort("label").limit(50),
    "top": lambda rows: rows.top(50, "label"),
    "top of groups": lambda rows: rows.group_by("label").top(5, "label"),
    "with_index": lambda rows: rows.with_index().filter(c("index") % 3 == 0),
    "shuffle": lambda rows: rows.shuffle().limit(50),
    "distinct": lambda rows: rows.distinct("label"),
    "first": lambda rows: rows.group_by("label").agg(c("id").first(), c("text").first()),
    "window": lambda rows: rows.group_by("label").with_columns(n=c("id").cum_count()).filter(n=2),
}


@pytest.fixture
def texts():
    return table(id=range(ROWS), text=[f"the text of review {n}" for n in range(ROWS)])


@pytest.fixture
def labels():
    return table(id=range(ROWS + 80)[::-1], label=[n % 9 for n in range(ROWS + 80)])


def ids(dataset):
    return sorted(row.id for row in dataset)


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("memory", ["40KB", "1GB"])
def test_later_steps_do_not_change_the_choice(texts, labels, choice, memory):
    chosen = CHOICES[choice](texts.join(labels, on="id"))
    with raymr.connect(memory=memory):
        wanted = ids(chosen)
        assert ids(chosen.select("id")) == wanted
        assert ids(chosen.select("id", "label").apply(lambda row: row)) == wanted
        assert ids(texts.join(chosen, on="id", how="semi")) == wanted


def test_nor_does_the_engine(local_ray):
    counts = raymr.from_items(range(3000)).count_by(lambda n: n % 500).sample(0.5)
    with raymr.connect(engine="inline", workers=None):
        inline = counts.collect()
    with raymr.connect(engine="ray", workers=None):
        assert counts.collect() == inline


@pytest.mark.parametrize("keep", [raymr.Dataset.cache, lambda rows: rows.checkpoint("kept")])
def test_nor_do_the_columns_that_a_first_run_has_shown(texts, labels, keep):
    Path("in.jsonl").write_text("\n".join(json.dumps(row._asdict()) for row in texts))
    chosen = keep(raymr.read_table("in.jsonl")).join(labels, on="id").select("id").limit(50)
    assert ids(chosen) == ids(chosen)


def counted(record):
    raymr.counter("calls").add()
    return record


def test_the_rows_that_are_split_are_computed_once(texts, labels):
    rows = texts.join(labels, on="id").filter(counted)
    test = rows.join(train := rows.sample(0.8), on="id", how="anti")
    assert sorted(ids(test) + ids(train)) == list(range(ROWS))
    assert test.stats.counters["calls"] == ROWS


def test_a_cache_on_both_sides_of_a_pin_is_filled_once(texts, labels):
    cached = texts.filter(counted).cache()
    both = cached.join(labels, on="id").limit(5).union(cached)
    assert both.count() == ROWS + 5
    assert both.stats.counters["calls"] == ROWS


def test_take_gives_the_first_records_of_collect():
    counts = raymr.from_items(range(3000)).count_by(lambda n: n % 500)
    assert counts.take(7) == counts.collect()[:7]


def test_only_an_open_order_is_pinned(texts, labels):
    joined = texts.join(labels, on="id")
    assert "pin" in joined.sample(0.5).explain()
    assert "pin" not in texts.sort("text").union(texts).sample(0.5).explain()
    assert "pin" not in joined.group_by("label").agg(c("id").median()).distinct().explain()


def test_a_pinned_window_leaves_the_column_that_it_overwrites_in_place():
    counts = raymr.from_arrow({"k": [1, 1, 2], "v": [5, 6, 7]}).count_by(["k", "v"])
    ranked = counts.group_by("k").with_columns(v=pl.col("count").rank("min"))
    assert "pin" in ranked.explain()
    assert ranked.to_arrow().column_names == ["k", "v", "count"]
