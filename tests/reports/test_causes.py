import json
import time
from pathlib import Path

import raymr


def slow_sum(key, values):
    for _ in values:
        time.sleep(0.0005)
    yield key, 0


def report_of(data):
    with raymr.connect(partitions=8):
        data.count(), data.count()  # the first run may compile
    data.stats.report("run.json")
    return json.loads(Path("run.json").read_text())


def test_a_slow_reducer_with_a_hot_key():
    pairs = raymr.from_items(range(1000)).apply(lambda n: ("hot" if n < 700 else str(n), n))
    report = report_of(pairs.reduce(slow_sum))
    assert "the key 'hot' holds 70%" in report["cause"]
    assert "your function slow_sum" in report["cause"]
    assert report["task_seconds"]["function slow_sum"] >= 0.5
    assert report["stages"][1]["name"] == "apply <lambda> → shuffle by key"
    assert report["stages"][2]["name"].startswith("reduce slow_sum → ")


def test_no_key_is_blamed_for_a_slow_map():
    pairs = raymr.from_items(range(8)).apply(lambda n: (time.sleep(0.2 * (n == 0)), n))
    cause = report_of(pairs.reduce(lambda key, _: [key]))["cause"]
    assert "waited" in cause and "key" not in cause


def test_partitions_have_their_true_rows_and_bytes():
    pairs = raymr.from_items(range(64)).apply(lambda n: (n, "x" * (10**4 if n else 10**5)))
    stage = report_of(pairs.reduce(lambda key, _: [key]))["stages"][1]
    sizes = zip(stage["partition_bytes"], stage["partition_rows"], strict=True)
    assert sum(stage["partition_rows"]) == 64
    assert sorted(size // 10**4 - rows for size, rows in sizes) == [0] * 7 + [9]
