"""Tables that are kept up: appending, replacing partitions and dropping them."""

import datetime as dt
import json
import random
from collections import Counter
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from tests.stores import serve_stores

c = pl.col
FORMATS = ["parquet", "csv", "tsv", "jsonl", "delta"]
DAYS = ["a", "b c", "ü/%", None]
SCHEMA = pa.schema({"id": pa.int64(), "day": pa.string(), "text": pa.string()})


def frame(**columns):
    return raymr.from_arrow(columns)


def stored(path="t"):
    return raymr.read_table(path).to_arrow().to_pylist()


def random_rows(rng):
    texts = ["", None, "plain", '"quoted"', "a,b\tc\nd"]
    return [
        {
            "id": rng.randrange(10**6),
            "day": rng.choice(DAYS[: rng.randint(1, 4)]),
            "text": rng.choice(texts),
        }
        for _ in range(rng.choice([0, 1, 2, 6]))
    ]


@pytest.mark.parametrize(
    ("format", "store"),
    [*((format, "") for format in FORMATS), ("csv", "gs://bucket"), ("parquet", "hdfs://host")],
)
@pytest.mark.parametrize("keys", [["day"], []], ids=["by day", "flat"])
def test_random_writes_leave_what_a_list_would_hold(format, store, keys, tmp_path, monkeypatch):
    serve_stores(monkeypatch)
    path = f"{store}{tmp_path}/t"
    rng = random.Random(f"{format} {store} {keys}")
    model = []
    for step in range(14):
        rows = random_rows(rng)
        order = rng.sample(SCHEMA.names, 3) if step else SCHEMA.names
        new = raymr.from_arrow(pa.Table.from_pylist(rows, SCHEMA).select(order))
        options = {"format": format, "partition_by": keys} if rng.random() < 0.5 or not step else {}
        action = (
            rng.choice(["append", "append", "replace", "compact", "drop"]) if step else "append"
        )
        if action == "append":
            new.write(path, mode="append", **options)
            model += rows
        elif action == "replace":
            new.write(path, mode="replace_partitions", **options)
            days = {row["day"] for row in rows}
            model = [row for row in model if keys and row["day"] not in days] + rows
        elif action == "compact":
            raymr.read_table(path).write(path, mode="replace_partitions", parts=1, **options)
        elif keys:
            days = rng.sample(DAYS[:3], 2)
            raymr.drop_partitions(path, c("day").is_in(days) | c("day").is_null())
            model = [row for row in model if row["day"] not in (*days, None)]
        table = raymr.read_table(path).select(SCHEMA.names)
        assert Counter(map(tuple, table)) == Counter(tuple(row.values()) for row in model)
        if format != "delta":
            listed = {part["name"] for part in json.loads(Path("t/_SUCCESS").read_text())["parts"]}
            files = {str(file.relative_to("t")) for file in Path("t").rglob("*") if file.is_file()}
            assert files == {*listed, "_SUCCESS"}
    assert [entry.name for entry in Path().iterdir()] == ["t"]


@pytest.mark.parametrize("format", FORMATS)
def test_columns_meet_by_name(engine, format):
    frame(day=["a"], n=[1.5], old=["x"]).write("t", format=format, partition_by="day")
    frame(new=[dt.date(2026, 1, 1)], n=[2], day=["b"]).write("t", mode="append")
    raymr.from_items([{"day": "c", "old": "y"}]).write("t", mode="append")
    assert stored() == [
        {"day": "a", "n": 1.5, "old": "x", "new": None},
        {"day": "b", "n": 2.0, "old": None, "new": dt.date(2026, 1, 1)},
        {"day": "c", "n": None, "old": "y", "new": None},
    ]
    assert raymr.read_table("t").filter(c("day") == "a").select("new").collect() == [(None,)]


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
def test_a_column_without_values_takes_its_type_later(format):
    frame(id=[1], n=[None], tags=[[]]).write("t", format=format)
    frame(id=[2], n=[7], tags=[["x"]]).write("t", mode="append")
    assert raymr.read_table("t").collect() == [(1, None, []), (2, 7, ["x"])]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("misfit", [["x"], [1.5], [2**40], [True]])
def test_a_type_that_does_not_fit_is_named_and_changes_nothing(format, misfit):
    frame(id=[1], amount=pa.array([1], pa.int32())).write("t", format=format)
    with pytest.raises(raymr.InputError, match="'amount'"):
        frame(id=[2], amount=misfit).write("t", mode="append")
    assert stored() == [{"id": 1, "amount": 1}]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("t", {}, "mode='append' or mode='replace_partitions'"),
        ("t/day=b", {}, "inside the table t"),
        ("t/day=a", {"overwrite": True}, "inside the table t"),
        ("t/day=a/more.csv", {}, "inside the table t"),
        ("t", {"mode": "append", "format": "csv"}, "holds parquet, not csv"),
        ("t", {"mode": "append", "format": "delta"}, "holds parquet, not delta"),
        ("t", {"mode": "append", "partition_by": "n"}, "partitioned by day"),
        ("t", {"mode": "overwrite"}, "overwrite=True"),
        ("t", {"mode": "append", "overwrite": True}, "Pass one"),
        ("t.csv", {"mode": "append"}, "updates a folder"),
        ("mine", {"mode": "append"}, "raymr did not write"),
        ("mine", {"mode": "append", "format": "delta"}, "no Delta table"),
    ],
)
def test_what_would_spoil_a_table_is_refused(save, path, options, message):
    save("", "mine/notes")
    frame(day=["a"], n=[1]).write("t", format="parquet", partition_by="day")
    with pytest.raises(raymr.InputError, match=message):
        frame(day=["b"], n=[2]).write(path, **options)
    assert stored() == [{"day": "a", "n": 1}]


def test_rows_without_the_tables_columns_or_its_partitions_are_refused():
    frame(day=["a"], n=[1]).write("t", partition_by="day")
    with pytest.raises(raymr.InputError, match="meet by name"):
        raymr.from_items([("b", 2)]).write("t", mode="append")
    with pytest.raises(raymr.InputError, match="'day', which the new rows lack"):
        frame(n=[2]).write("t", mode="append")


def test_a_strangers_file_is_not_replaced_by_a_part(save):
    frame(n=[1]).write("t")
    save("mine", "t/part-00001")
    with pytest.raises(raymr.InputError, match="in the way"):
        frame(n=[2]).write("t", mode="append")
    assert Path("t/part-00001").read_text() == "mine"


def test_lines_and_tuples_are_appended_by_position():
    raymr.from_items(["a", "b"]).write("lines", compression="gzip")
    raymr.from_items(["c"]).write("lines", mode="append")
    assert raymr.read_lines("lines").collect() == ["a", "b", "c"]
    assert {path.suffix for path in Path("lines").glob("part-*")} == {".gz"}
    raymr.from_items([('"a', 'b"')]).write("pairs")
    raymr.from_items([("tab\t", "c")]).write("pairs", mode="append")
    assert raymr.read_table("pairs").collect() == [('"a', 'b"'), ("tab\t", "c")]
    with pytest.raises(raymr.InputError, match="2 fields, but the new ones 3"):
        raymr.from_items([("a", "b", "c")]).write("pairs", mode="append")


def test_a_job_appends_from_the_command_line_and_from_a_config(cli, save):
    save("a b\nb c\n", "edges")
    assert cli("grandparents", "edges", "-o", "t", "--mode", "append")[0] == 0
    save(
        "jobs:\n" + "- {job: grandparents, input: edges, output: t, mode: append}\n" * 2, "run.yaml"
    )
    assert cli("run", "run.yaml", "--overwrite")[0] == 0
    assert raymr.read_table("t").collect() == [("a", "c")] * 3
    status, _, errors = cli("grandparents", "edges", "-o", "t")
    assert status == 2
    assert "--mode append" in errors


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_folder_of_version_1_is_appended_to(save, format):
    name = f"part-00000.{format}"
    save("x,1\n", f"t/{name}")
    if format == "parquet":
        pq.write_table(pa.table({"name": ["x"], "n": [1]}), f"t/{name}")
    part = {"name": name, "rows": 1, "bytes": Path("t", name).stat().st_size}
    manifest = {"raymr": 1, "format": format, "columns": ["name", "n"], "parts": [part]}
    types = {"types": ["string", "int64"]} if format == "csv" else {}
    save(json.dumps(manifest | types | {"quoted": False}, indent=1), "t/_SUCCESS")
    frame(n=[2, 3], name=["", None]).write("t", mode="append")
    assert raymr.read_table("t").collect() == [("x", 1), ("", 2), (None, 3)]
    with pytest.raises(raymr.InputError, match="'n'"):
        frame(n=["many"]).write("t", mode="append")


def test_a_partition_that_version_2_escaped_is_replaced():
    frame(day=["ü", "b"], n=[1, 2]).write("t", partition_by="day")
    manifest = Path("t/_SUCCESS")
    text = manifest.read_text().replace('"raymr": 3', '"raymr": 2').replace("\\u00fc", "%C3%BC")
    manifest.write_text(text)
    Path("t/day=ü").rename("t/day=%C3%BC")
    frame(day=["ü"], n=[3]).write("t", mode="replace_partitions")
    assert raymr.read_table("t").collect() == [("b", 2), ("ü", 3)]
    assert not Path("t/day=%C3%BC").exists()


@pytest.mark.parametrize("format", ["parquet", "delta"])
def test_partitions_are_dropped_by_their_typed_values(format):
    days = [dt.date(2026, 1, day) for day in (9, 10, 10)]
    frame(day=days, hour=[10, 9, 10], n=[1, 2, 3]).write(
        "t", format=format, partition_by=["day", "hour"]
    )
    assert raymr.drop_partitions("t", (c("day") > days[0]) & (c("hour") < 10)) == 1
    assert raymr.drop_partitions("t", c("hour") > 10) == 0
    for condition, message in [
        (c("n") > 1, "cannot use 'n'"),
        (c("hour"), "true or false"),
        ("hour", "Polars"),
    ]:
        with pytest.raises(raymr.InputError, match=message):
            raymr.drop_partitions("t", condition)
    assert [row["n"] for row in stored()] == [1, 3]
    assert raymr.drop_partitions("t", c("hour") > 0) == 2
    empty = raymr.read_table("t").to_arrow()
    assert empty.schema.types == [pa.date32(), pa.int64(), pa.int64()]
    assert not len(empty)


def test_an_append_asks_nothing_about_the_other_parts(bucket, proxy):
    def requests_for_an_append(name, parts):
        frame(n=range(parts)).write(bucket / name, parts=parts)
        proxy.requests.clear()
        frame(n=[0]).write(bucket / name, mode="append")
        return len(proxy.requests)

    assert requests_for_an_append("many", 20) == requests_for_an_append("few", 1)
    assert raymr.read_table(bucket / "many").count() == 21


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
def test_a_first_day_without_records_settles_nothing(format):
    raymr.from_items([]).write("t", format=format, mode="append")
    frame(paid=[1, None], day=[dt.date(2026, 1, 1), None]).write("t", mode="append")
    raymr.from_items([{"day": None, "paid": 10}]).write("t", mode="append")
    assert raymr.read_table("t").collect() == [(1, dt.date(2026, 1, 1)), (None, None), (10, None)]
    with pytest.raises(raymr.InputError, match="'paid'"):
        frame(paid=["x"]).write("t", mode="append")


def test_integers_fit_decimals_by_their_values():
    frame(price=pa.array([Decimal("1.50")], pa.decimal128(4, 2))).write("t", format="parquet")
    frame(price=[3]).write("t", mode="append")
    with pytest.raises(raymr.InputError, match="'price'"):
        frame(price=[300]).write("t", mode="append")
    assert raymr.read_table("t").collect() == [(Decimal("1.5"),), (3,)]


def test_pairs_join_their_compacted_table():
    raymr.from_items([("a", 1)]).write("t")
    raymr.read_table("t").write("t", mode="replace_partitions", parts=1)
    raymr.from_items([("b", 2)]).write("t", mode="append")
    assert raymr.read_table("t").collect() == [("a", 1), ("b", 2)]
