import datetime as dt

import polars as pl
import pytest

import raymr

v = pl.col("v")
ORDERING = {
    "sort": lambda t: t.sort("v"),
    "sort by all": lambda t: t.sort(),
    "top": lambda t: t.top(1, key="v"),
    "top of groups": lambda t: t.group_by("k").top(1, key="v"),
    "max": lambda t: t.agg(v.max()),
    "sum": lambda t: t.group_by("k").agg(v.sum()),
    "rank": lambda t: t.group_by("k").with_columns(r=v.rank()),
    "sort_by": lambda t: t.agg(pl.col("k").sort_by("v").first()),
    "below a number": lambda t: t.filter(v < 5),
    "below text": lambda t: t.filter(v.fill_null("0") < "5"),
    "plus": lambda t: t.select(v + v),
}
CARRYING = {
    "rename": lambda t: t.rename({"v": "w"}).rename({"w": "v"}),
    "copy": lambda t: t.select("k", w=v.str.strip_chars("$")).select("k", v="w"),
    "join": lambda t: t.select("k").join(t, on="k"),
    "union": lambda t: raymr.from_arrow({"k": ["c"], "v": ["1"]}).union(t),
    "key": lambda t: t.group_by("v").agg(pl.col("k").first()),
    "first": lambda t: t.group_by("k").agg(v.first()),
    "count_by": lambda t: t.count_by("v"),
    "cache": lambda t: t.distinct().cache(),
    "checkpoint": lambda t: t.checkpoint("kept"),
}


def table(save, values, **options):
    text = "k,v\n" + "".join(f"k{number},{value}\n" for number, value in enumerate(values))
    return raymr.read_table(save(text), **options)


@pytest.mark.parametrize("step", ORDERING)
def test_a_step_that_would_be_wrong_stops(save, step):
    with pytest.raises(raymr.InputError, match=r"in: the column 'v'.*'\$9.50'.*types="):
        ORDERING[step](table(save, ["$9.50", "$10.25"])).collect()


@pytest.mark.parametrize("step", CARRYING)
def test_the_doubt_follows_the_column(save, step):
    carried = CARRYING[step](table(save, ["$9.50", "$10.25"]))
    assert not any(field.metadata for field in carried.to_arrow().schema)
    with pytest.raises(raymr.InputError, match="looks like numbers"):
        carried.sort("v").collect()


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (["52.8%", "9%"], "52.8%"),
        (['"900"', '"1000"'], "900"),
        (["31", "unknown", "45"], "unknown"),
        (["12", "(7)"], r"\(7\)"),
        (["12 kg", "7 kg"], "12 kg"),
        (["1"] * 30_000 + ["late"], "late"),
    ],
)
def test_the_message_names_a_value(save, values, shown):
    with pytest.raises(raymr.InputError, match=f"such as '{shown}'"):
        table(save, values).sort("v").collect()


@pytest.mark.parametrize(
    "values",
    [
        ["01234", "10115"],
        ["1", "two", "three"],
        ["2026-01-31", "2025-12-01"],
        ["5 Main St", "10 Elm Rd"],
    ],
)
def test_codes_dates_and_words_are_not_doubted(save, values):
    assert [row.v for row in table(save, values).sort("v")] == sorted(values)


def test_other_steps_go_on(save):
    prices = table(save, ["$9.50", "$10.25"])
    assert prices.select(v + "!", v.str.strip_chars("$").cast(float).alias("n")).top(
        1, key="n"
    ).collect() == [("$10.25!", 10.25)]
    assert prices.select(v.str.zfill(7)).sort("v").count() == 2
    prices.write("by value", partition_by="v", sort=True)


def test_a_type_or_a_manifest_settles_it(save):
    values = ["$9.50", "$10.25"]
    assert table(save, values, types={"v": float}).agg(v.max()).collect() == [(10.25,)]
    assert table(save, values, types={"v": str}).agg(v.max()).collect() == [("$9.50",)]
    table(save, values).write("out")
    assert raymr.read_table("out").agg(v.max()).collect() == [("$9.50",)]


def test_json_is_doubted_alike(save):
    with pytest.raises(raymr.InputError, match="'n/a'"):
        raymr.read_table(save('{"v": 9}\n{"v": 10}\n{"v": "n/a"}\n')).sort("v").collect()


def test_text_against_a_date_names_the_option(save):
    with pytest.raises(raymr.InputError, match="types="):
        table(save, ["2026-01-31"]).filter(v > dt.date(2026, 1, 1)).collect()
