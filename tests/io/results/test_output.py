import csv
import json
import os
from pathlib import Path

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
    assert (manifest["raymr"], manifest["columns"]) == (2, ["key", "count"])
    assert sorted(os.listdir("out")) == ["_SUCCESS", *(part["name"] for part in manifest["parts"])]
    assert raymr.topk("out", column="key").collect() == sorted((key, 1) for key, _ in ROWS)


def test_an_empty_result_keeps_its_columns(save):
    raymr.topk(save("")).write("out", format="parquet")
    assert pq.read_table("out").column_names == ["key", "count"]
