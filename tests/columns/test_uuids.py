"""UUIDs are written as text and compare with their text."""

import base64
import random
from pathlib import Path
from uuid import UUID

import polars as pl
import pyarrow as pa
import pytest

import raymr
from raymr.io.tables.values import parse_as
from tests.frames import table

c = pl.col
IDS = [UUID(int=random.Random(seed).getrandbits(128)) for seed in range(20)]


def uuids(values=IDS):
    ids = pa.array([None, *(value and value.bytes for value in values)], pa.uuid())[1:]
    return table(id=ids, n=range(len(values)))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl"])
def test_a_text_file_holds_their_text(name):
    uuids().group_by("n").agg("id").union(uuids().rename({"id": "one"})).write(name)
    assert all(Path(name).read_text().count(str(value)) == 2 for value in IDS)


@pytest.mark.parametrize(
    "options", [*({"format": f} for f in ("csv", "jsonl", "parquet")), {"partition_by": "id"}]
)
def test_a_folder_reads_back(options):
    uuids([*IDS, None]).write("out", **options)
    assert [row.id for row in raymr.read_table("out").sort("n")] == [*IDS, None]


def test_the_bytes_that_earlier_results_hold_still_read():
    stored = pa.array([IDS[0].bytes, base64.b64encode(IDS[1].bytes)], pa.large_binary())
    assert parse_as(stored.view(pa.large_string()), pa.uuid()).to_pylist() == IDS[:2]


def test_expressions_see_their_text():
    uuids().write("ids.parquet")
    ids = raymr.read_table("ids.parquet")
    assert ids.filter(c("id") == str(IDS[3])).collect() == [(IDS[3], 3)]
    assert ids.agg(c("id").max()).collect() == [(str(max(IDS)),)]
    assert ids.select("id", start=c("id").str.head(8)).take(1) == [(IDS[0], str(IDS[0])[:8])]


@pytest.mark.parametrize("aggregate", [c("n").sum(), c("n").first()], ids=str)
def test_they_stay_uuids_as_keys_and_join_with_text(aggregate):
    texts = table(id=list(map(str, IDS)))
    with raymr.connect(partitions=5, memory="1KB"):
        joined = uuids().group_by("id").agg(aggregate).join(texts, on="id")
        assert joined.sort("n").collect() == uuids().collect()


def test_they_name_nodes_by_their_text():
    assert raymr.topk(uuids([IDS[0]] * 2).select("id")).collect() == [(str(IDS[0]), 2)]
