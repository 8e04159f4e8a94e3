import importlib
import os
import sys
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import raymr
from tests.support import first_time, python

PROGRAM = """
import dataclasses, functools, sys, typing
from random import randint
import polars as pl
import raymr
import helper

GLOBAL = {"a", "b", "c"}

@dataclasses.dataclass
class Point(typing.Generic[typing.TypeVar("T")]):
    x: int
    def size(self): return self.x * 2

@functools.cache
def cached(): return 10

def scaled(factor):
    def slow(row, extra=100):
        import late
        randint(0, 1)
        raymr.counter("calls").add()
        yield Point(row.n * factor + len(GLOBAL) + helper.shift() + late.LATE + cached() + extra)
    return slow

with raymr.connect(engine="inline"):
    rows = raymr.read_table("in.csv").filter(pl.col("n") < 50).limit(9)
    points = rows.map(scaled(3)).checkpoint("kept", version=1)
    result = points.apply(lambda point: point.size() * isinstance(point, Point))
    print(sum(result), result.stats.counters["calls"])
"""
FILES = {
    "main.py": PROGRAM,
    "helper.py": "import deeper\nSTEP = 5\ndef shift(): return STEP + deeper.deep()",
    "deeper.py": "def deep(): return 20",
    "late.py": "LATE = 30",
    "in.csv": "n\n1\n2\n",
}
EDITS = [
    ("in.csv", "2", "3"),
    ("main.py", "< 50", "< 51"),
    ("main.py", "limit(9)", "limit(8)"),
    ("main.py", "* factor +", "* factor -"),
    ("main.py", "scaled(3)", "scaled(4)"),
    ("main.py", '"c"}', '"c", "d"}'),
    ("main.py", "extra=100", "extra=101"),
    ("main.py", "return 10", "return 11"),
    ("main.py", "x * 2", "x * 3"),
    ("main.py", "version=1", "version=2"),
    ("helper.py", "STEP = 5", "STEP = 6"),
    ("deeper.py", "20", "21"),
    ("late.py", "30", "31"),
]


def edit(name, old, new):
    text, before = Path(name).read_text(), os.stat(name)
    assert old in text
    Path(name).write_text(text.replace(old, new))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_another_process_reads_it_back(save):
    for name, text in FILES.items():
        save(text, name)
    first = python("import runpy; runpy.run_path('main.py', run_name='__main__')")
    edit("main.py", "import helper", "import helper\n\n# Every line has moved.")
    edit("main.py", "point.size() *", "-point.size() *")
    second = python("import runpy; runpy.run_path('main.py', run_name='__main__')")
    assert first.stdout == "690 2\n"
    assert second.stdout == "-690 0\n"
    assert "Reading the checkpoint kept" in second.stderr
    assert "version=" in second.stderr


def test_each_change_before_it_computes_it_again(save, monkeypatch, capsys):
    def calls():
        for name in ("helper", "deeper", "late"):
            sys.modules.pop(name, None)
        exec(Path("main.py").read_text(), {"__name__": "__main__"})
        return int(capsys.readouterr().out.split()[1])

    monkeypatch.syspath_prepend(os.getcwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        save(text, name)
    calls()
    for change in EDITS:
        edit(*change)
        assert calls() == 2, change
        assert calls() == 0, change
    assert len(os.listdir("kept")) == 2


def counted(record):
    raymr.counter("calls").add()
    return record


def calls(dataset):
    return dataset.collect(), dataset.stats.counters["calls"]


def test_any_values_on_each_engine(engine):
    class Box:
        def __init__(self, value):
            self.value = value

    def run():
        boxes = raymr.from_items(range(3)).apply(counted).apply(lambda n: {"box": Box({n})})
        return calls(
            boxes.checkpoint("kept").apply(lambda row: (type(row["box"]) is Box, row["box"].value))
        )

    rows = [(True, {n}) for n in range(3)]
    assert [run(), run()] == [(rows, 3), (rows, 0)]


@pytest.mark.parametrize(
    "build",
    [
        lambda: raymr.read_table("t.jsonl").sort("n", reverse=True).select("n"),
        lambda: raymr.read_table("t.jsonl").filter(n=0),
        lambda: raymr.read_lines("t.jsonl").cache(),
        lambda: raymr.triangles([(1, 2), (2, 3), (3, 1)]),
        lambda: raymr.matmul("m.txt", np.eye(2), layout="grid"),
        lambda: raymr.stream("t.jsonl", mapper="cat"),
    ],
)
def test_any_dataset(save, build):
    save('{"n": 1, "x": 2}\n{"n": 2}', "t.jsonl"), save("1 2\n3 4", "m.txt")
    expected = build().to_arrow()
    assert build().checkpoint("kept").to_arrow() == expected
    again = build().checkpoint("kept")
    assert again.explain().splitlines()[-1] == "read the checkpoint kept"
    assert again.to_arrow() == expected


def test_in_doubt_it_computes(caplog):
    local = threading.local()
    filled = raymr.from_items([1]).cache()
    filled.count()
    for doubtful in (
        raymr.from_items([1]).apply(lambda n: local and n),
        raymr.from_arrow({"n": [1]}).select(
            pl.col("n").map_batches(lambda column: column, pl.Int64, is_elementwise=True)
        ),
        raymr.from_items([1]).apply(lambda n: importlib.import_module("math") and n),
        filled,
    ):
        caplog.clear()
        assert [doubtful.apply(counted).checkpoint("kept").count() for _ in range(2)] == [1, 1]
        assert caplog.text.count("is not used") == 2


KILLED = """
import os, raymr
def work(line):
    raymr.counter("calls").add()
    if line == "7" and not os.path.exists("killed"):
        open("killed", "w").close()
        os.kill(os.getpid(), 9)
    return int(line)
with raymr.connect(engine="inline", split_size=4, memory=16):
    numbers = raymr.read_lines("in").apply(work).checkpoint("kept")
    print(numbers.collect(), numbers.stats.counters["calls"])
"""


def test_after_a_kill_only_the_unfinished_parts_are_redone(save):
    save("".join(f"{n}\n" for n in range(10)))
    assert python(KILLED).returncode == -9
    assert python(KILLED).stdout == f"{list(range(10))} 4\n"


def test_after_a_shuffle_all_parts_are_redone():
    def flaky(key, _):
        raymr.counter("calls").add()
        yield 1 / (key != 7 or not first_time("failed"))

    with raymr.connect(partitions=5):
        rows = raymr.from_items((n, n) for n in range(20)).reduce(flaky).checkpoint("kept")
        with pytest.raises(raymr.UserCodeError):
            rows.count()
        assert calls(rows) == ([1] * 20, 20)


def test_a_lost_part_is_computed_again_and_a_damaged_one_is_named():
    rows = raymr.from_items([1]).apply(counted).checkpoint("kept")
    rows.count()
    next(Path("kept").glob("*/[0-9a-f]*")).unlink()
    assert calls(rows) == ([1], 1)
    part = next(Path("kept").glob("*/[0-9a-f]*"))
    part.write_bytes(part.read_bytes()[:-1] + b"?")
    with pytest.raises(raymr.InputError, match="Delete the checkpoint"):
        rows.collect()


@pytest.mark.parametrize("path", ["mine", "mine/notes", "result", "in/kept"])
def test_it_never_replaces_what_is_not_its_own(save, path):
    save("x", "mine/notes"), save("x", "in/a"), raymr.from_items([1]).write("result")
    before = sorted(Path().rglob("*"))
    with pytest.raises(raymr.InputError, match="Choose another"):
        raymr.read_lines("in").checkpoint(path).count()
    assert sorted(Path().rglob("*")) == before
