"""Delta tables, shared with deltalake and Polars."""

import datetime as dt
import sys
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import raymr

c = pl.col
MOMENT = dt.datetime(2026, 1, 2, 3, 4, 5, 6)
PARTITION_VALUES = [
    "a b/ü%=",
    7,
    -1.5,
    True,
    MOMENT.date(),
    MOMENT,
    MOMENT.replace(tzinfo=dt.UTC),
    Decimal("1.50"),
]


def by_id(table):
    return sorted(pa.table(table).to_pylist(), key=lambda row: row["id"])


def ours(path="t"):
    return by_id(raymr.read_table(path).to_arrow())


@pytest.fixture(params=["disk", "s3"])
def path(request):
    if request.param == "disk":
        return "a table"
    request.getfixturevalue("monkeypatch").setenv("AWS_ALLOW_HTTP", "true")
    return request.getfixturevalue("bucket") / "t"


def test_each_tool_sees_what_the_others_did(engine, path):
    def assert_all_see(*numbers):
        assert [row["n"] for row in ours(path)] == list(numbers)
        assert ours(path) == by_id(DeltaTable(path).scan())
        assert ours(path) == pl.read_delta(path).sort("id").to_dicts()

    first = pl.DataFrame({"id": [1, 2, 3], "day": ["a", "b c", None], "n": [10, 20, 30]})
    first.write_delta(path, delta_write_options={"partition_by": ["day"]})
    DeltaTable(path).update({"n": "n + 1"}, predicate="id = 2")
    DeltaTable(path).delete("id = 1")
    assert_all_see(21, 30)
    raymr.from_arrow({"id": [4, 5], "day": ["50%", "50%"], "n": [40, 50]}).write(
        path, mode="append"
    )
    DeltaTable(path).delete("id = 4")
    DeltaTable(path).create_checkpoint()
    assert_all_see(21, 30, 50)
    changed = raymr.read_table(path).filter(c("id") < 4).with_columns(n=-c("n"))
    changed.write(path, mode="replace_partitions")
    assert_all_see(-21, -30, 50)
    raymr.drop_partitions(path, c("day").is_null())
    DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert_all_see(-21, 50)


@pytest.mark.parametrize("value", PARTITION_VALUES, ids=repr)
def test_a_partitions_value_means_the_same_to_both(value):
    rows = [{"id": 1, "key": value}, {"id": 2, "key": None}]
    write_deltalake("t", pa.Table.from_pylist(rows), partition_by=["key"])
    assert ours() == rows
    rows[0]["id"] = 0
    raymr.from_items(rows[:1]).write("t", mode="replace_partitions")
    assert ours() == by_id(DeltaTable("t").scan()) == rows


def test_types_that_delta_lacks_are_widened_or_refused():
    table = pa.table(
        {
            "id": pa.array([255], pa.uint8()),
            "hash": pa.array([2**64 - 1], pa.uint64()),
            "time": pa.array([MOMENT], pa.timestamp("ns", "Europe/Oslo")),
            "local": [MOMENT],
            "nested": [[{"bytes": b"\xff", "none": None}]],
            "map": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64())),
        }
    )
    raymr.from_arrow(table).write("t", format="delta")
    raymr.from_arrow(table).write("t", mode="append")
    assert ours() == by_id(DeltaTable("t").scan()) == table.to_pylist() * 2
    for column in ([dt.timedelta(1)], pa.array([1], pa.timestamp("ns"))):
        with pytest.raises(raymr.InputError, match="'odd'"):
            raymr.from_arrow({"odd": column}).write("other", format="delta")
    with pytest.raises(raymr.InputError, match="cannot keep ''"):
        raymr.from_arrow({"id": [1], "key": [""]}).write(
            "other", format="delta", partition_by="key"
        )
    assert not Path("other").exists()


def test_only_overwrite_replaces_a_table_and_its_columns():
    raymr.from_arrow({"id": [1]}).write("t", format="delta")
    new = raymr.from_arrow({"id": ["a"], "local": [MOMENT]})
    with pytest.raises(raymr.InputError, match="overwrite=True"):
        new.write("t", format="delta")
    with pytest.raises(raymr.InputError, match="t is flat"):
        new.write("t", format="delta", overwrite=True, partition_by="id")
    new.write("t", overwrite=True)
    assert ours() == by_id(DeltaTable("t").scan()) == [{"id": "a", "local": MOMENT}]


def test_a_filter_skips_the_other_partitions():
    write_deltalake("t", pa.table({"id": [1, 2], "day": ["a", "b"]}), partition_by=["day"])
    (other,) = Path("t/day=b").iterdir()
    other.write_bytes(bytes(other.stat().st_size))
    assert raymr.read_table("t").filter(day="a").collect() == [(1, "a")]


def test_a_built_in_job_reads_the_current_rows(cli):
    write_deltalake("t", pa.table({"word": ["a", "a", "b"]}))
    DeltaTable("t").delete("word = 'a'")
    assert cli("topk", "t")[1] == "b\t1\n"


def test_what_raymr_cannot_honour_is_refused_by_name():
    rows = pa.table({"id": [1]})
    write_deltalake("vectors", rows, configuration={"delta.enableDeletionVectors": "true"})
    with pytest.raises(raymr.InputError, match="deletion vectors"):
        ours("vectors")
    write_deltalake("checked", rows)
    DeltaTable("checked").alter.add_constraint({"positive": "id > 0"})
    with pytest.raises(raymr.InputError, match="checkConstraints"):
        raymr.from_arrow({"id": [-1]}).write("checked", mode="append")
    write_deltalake("required", rows.cast(pa.schema([pa.field("id", pa.int64(), False)])))
    raymr.read_table("required").write("required", mode="replace_partitions", parts=1)
    with pytest.raises(raymr.InputError, match="no null in the column 'id'"):
        raymr.from_arrow({"id": [2, None]}).write("required", mode="append")
    write_deltalake("growing", rows, configuration={"delta.appendOnly": "true"})
    with pytest.raises(raymr.RaymrError, match=r"(?i)append.?only"):
        raymr.from_arrow(rows).write("growing", mode="replace_partitions")
    assert len(list(Path("growing").glob("*.parquet"))) == 1
    assert ours("checked") == ours("required") == ours("growing") == [{"id": 1}]


def test_without_the_package_the_message_says_how_to_get_it(monkeypatch):
    write_deltalake("t", pa.table({"id": [1]}))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(raymr.InputError, match=r"raymr\[delta\]"):
        ours()


def test_a_change_feed_tells_what_raymr_replaced():
    feed = {"delta.enableChangeDataFeed": "true"}
    write_deltalake(
        "t", pa.table({"id": [1], "day": ["a b"]}), partition_by=["day"], configuration=feed
    )
    raymr.from_arrow({"id": [2], "day": ["a b"]}).write("t", mode="replace_partitions")
    changes = by_id(DeltaTable("t").load_cdf(starting_version=1))
    assert [(row["day"], row["_change_type"]) for row in changes] == [
        ("a b", "delete"),
        ("a b", "insert"),
    ]


def test_a_damaged_log_is_bad_input():
    write_deltalake("t", pa.table({"id": [1]}))
    Path(f"t/_delta_log/{0:020}.json").write_text("{}\n")
    with pytest.raises(raymr.InputError, match="The Delta table t"):
        ours()
