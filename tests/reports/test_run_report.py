"""What the report on a run says, and which files it may replace."""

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
        data.count()
        data.count()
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
    pairs = raymr.from_items(range(8)).apply(lambda n: (time.sleep(0.2 if n == 0 else 0), n))
    cause = report_of(pairs.reduce(lambda key, _: [key]))["cause"]
    assert "waited" in cause
    assert "key" not in cause


def test_partitions_have_their_true_rows_and_bytes():
    pairs = raymr.from_items(range(64)).apply(lambda n: (n, "x" * (10**4 if n else 10**5)))
    stage = report_of(pairs.reduce(lambda key, _: [key]))["stages"][1]
    sizes = zip(stage["partition_bytes"], stage["partition_rows"], strict=True)
    assert sum(stage["partition_rows"]) == 64
    assert sorted(size // 10**4 - rows for size, rows in sizes) == [0] * 7 + [9]


def test_the_page_is_self_contained_and_escapes_keys_and_paths(cli, save):
    name = save("<script>alert(1)</script>\n" * 2 + "b\n", "<i>.txt")
    assert cli("topk", name, "--partitions", "3", "--report", "run.html")[0] == 0
    page = Path("run.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "&lt;i&gt;.txt" in page
    assert "3 partitions" in page
    assert not any(word in page for word in ("<script", "<i>", "http", "src="))


def test_a_report_replaces_only_a_report(cli, save):
    assert [cli("topk", save("a"), "--report", "r.json")[0] for _ in range(2)] == [0, 0]
    assert cli("topk", "in", "--report", save("{}", "mine.json"))[0] == 2


def test_a_report_never_replaces_an_input(cli, save):
    assert cli("topk", save("a\n", "in.json"), "--report", "in.json", "--overwrite")[0] == 2
    assert Path("in.json").read_text() == "a\n"
