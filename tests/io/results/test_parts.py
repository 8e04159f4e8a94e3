import gzip
import json
from pathlib import Path

import pyarrow as pa

import raymr


def parts_of(folder):
    return sorted(Path(folder).rglob("part-*"))


def test_equal_parts_in_order(engine):
    raymr.from_items(range(1003)).write("out", format="jsonl", compression="gzip", parts=4)
    numbers = [
        list(map(json.loads, gzip.decompress(p.read_bytes()).split())) for p in parts_of("out")
    ]
    assert list(map(len, numbers)) == [251, 251, 251, 250]
    assert [n for own in numbers for n in own] == list(range(1003))


def test_many_folders_in_little_memory(engine):
    table = pa.table({"k": [n % 300 for n in range(30_000)], "n": range(30_000)})
    with raymr.connect(memory="200KB"):
        raymr.from_arrow(table).write("out", partition_by="k", parts=1)
    assert len(parts_of("out")) == 300
    assert raymr.read_table("out/k=7").collect() == [(n,) for n in range(7, 30_000, 300)]
