import json
import os
from pathlib import Path

import pytest

from tests.support import ROOT

MINE = """
import raymr
def scaled(by, labels):
    print("not a result")
    return raymr.from_items([(by * 2, *labels)])
"""


def test_jobs_run_in_order_from_the_configs_folder(cli, save, monkeypatch):
    monkeypatch.setenv("DAY", "mon")
    save("007,x\n007,NULL\n7,x\n", "c/logs/mon/a")
    save(MINE, "c/mine.py")
    config = """\ufeff# comment\r
settings: {engine: inline, split-size: 1e3}
jobs:
  - &top {job: topk, input: "logs/${DAY}/", field: 1, delimiter: ",", k: 1e1, output: out/top.tsv}
  - {<<: *top, input: [out/top.tsv], delimiter: "\\t", k: 1, output: null, report: r.json}
  - {job: friends, input: logs, missing: NULL, sizes: yes, columns: [1, 2]}
  - {job: "mine:scaled", by: 1e2, labels: [007, "1"]}
  - {job: stream, input: logs, mapper: "echo $${A}", env: {A: b}}
"""
    status, out, err = cli("run", save(config, "c/run.yaml"))
    assert status == 0, err
    assert out == "7\t1\n7\t007\t1\n200\t007\t1\nb\n", err
    assert Path("c/out/top.tsv").read_text() == "007\t2\n7\t1\n"
    assert json.loads(Path("c/r.json").read_text())["records_read"] == 2
    assert cli("run", "c/run.yaml")[0] == 2
    assert cli("run", "c/run.yaml", "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{job: topk, input: in, ouput: x}", "unknown key 'ouput'. Did you mean 'output'?"),
        ("{job: triangle, input: in}", "Did you mean 'triangles'"),
        ("{job: topk}", "'input' is missing"),
        ("{job: topk, input: in, k: ten}", "k: should be a valid integer"),
        ("{job: topk, input: in, k: -1}", "-k must be 0 or more"),
        ("{job: topk, input: in, k: 1, k: 2}", "given twice"),
        ("{job: topk, input: in, split-size: 1, split_size: 2}", "given twice"),
        ("{job: topk, input: '${NO_SUCH}'}", "no NO_SUCH"),
        ("{job: topk, input: in, output: a.npy}", "Only a matrix"),
        ("{job: topk, input: in, output: o, parts: 0}", "--parts is a whole number"),
        ("{job: topk, input: in, memory: much}", "like 64MB"),
        ("{job: matmul, left: a, right: b, shape: [1, 2]}", "shape"),
        ("{job: 'nowhere:f'}", "cannot load"),
        ("{job: topk, input: *.txt}", "single quotes"),
        ("topk", "pairs are expected"),
    ],
)
def test_a_mistake_is_reported_with_its_line_before_anything_runs(cli, save, entry, message):
    config = f"jobs:\n  - {{job: topk, input: {save('a')}, output: out}}\n  - {entry}\n"
    status, _, err = cli("run", save(config, "run.yaml"))
    assert status == 2
    assert "run.yaml line 3" in err
    assert message in err
    assert not os.path.exists("out")


def test_the_demo(cli):
    status, out, err = cli("run", ROOT / "configs/demo.yaml")
    assert status == 0
    assert err.count(" on Ray with ") == 8
    assert out.startswith("/home\t4\n")
    assert "Mia Holt\tSol Ruiz\n" in out
    assert "\n10,6\t" in out
