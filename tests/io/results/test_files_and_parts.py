"""A result as one file, or as a folder of parts."""

import csv
import gzip
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr

ROWS = [("a,b", 2), ('"q', 1), ("t\tb", 1)]


@pytest.fixture
def top(save):
    return raymr.topk(save('a,b\n"q\nt\tb\na,b\n'))


def test_single_files(engine, top):
    for name in ("new/out.tsv", "out.csv", "out.parquet"):
        top.write(name)
    assert Path("new/out.tsv").read_text() == 'a,b\t2\n"q\t1\n"t\tb"\t1\n'
    assert [(k, int(n)) for k, n in csv.reader(Path("out.csv").read_text().splitlines())] == ROWS
    assert pq.read_table("out.parquet").equals(top.to_arrow())
    assert sorted(os.listdir()) == ["in", "new", "out.csv", "out.parquet"]


@pytest.mark.parametrize("format", ["tsv", "csv", "parquet"])
def test_a_folder_reads_back(engine, top, format):
    with raymr.connect(partitions=3):
        top.write("out", format=format)
    manifest = json.loads(Path("out/_SUCCESS").read_text())
    assert manifest["raymr"] == 3
    assert manifest["columns"] == ["key", "count"]
    assert sorted(os.listdir("out")) == ["_SUCCESS", *(part["name"] for part in manifest["parts"])]
    assert raymr.topk("out", column="key").collect() == sorted((key, 1) for key, _ in ROWS)


def test_an_empty_result_keeps_its_columns(save):
    raymr.topk(save("")).write("out", format="parquet")
    assert pq.read_table("out").column_names == ["key", "count"]


def parts_of(folder):
    return sorted(Path(folder).rglob("part-*"))


def test_equal_parts_in_order(engine):
    raymr.from_items(range(1003)).write("out", format="jsonl", compression="gzip", parts=4)
    numbers = [
        list(map(json.loads, gzip.decompress(p.read_bytes()).split())) for p in parts_of("out")
    ]
    assert list(map(len, numbers)) == [251, 251, 251, 250]
    assert [n for part in numbers for n in part] == list(range(1003))


def test_many_folders_in_little_memory(engine):
    table = pa.table({"k": [n % 300 for n in range(30_000)], "n": range(30_000)})
    with raymr.connect(memory="200KB"):
        raymr.from_arrow(table).write("out", partition_by="k", parts=1)
    assert len(parts_of("out")) == 300
    assert raymr.read_table("out/k=7").collect() == [(n,) for n in range(7, 30_000, 300)]
