"""Measuring a config's points, and continuing after a failure or a stop."""

import json
from pathlib import Path
from types import SimpleNamespace

from raymr.config.document import Value
from raymr.config.sweep import read_sweep
from raymr.sweep import measuring, reference, runner
from raymr.sweep.answers import digest

EVERY_JOB = """
repeats: 2
settings: {engine: inline}
cases:
  - {job: topk, generate: {kind: urls, rows: [1e2, 2e2]}, grid: {partitions: [1, 3]}}
  - {job: triangles, count: true, generate: {kind: graph, rows: 300}, grid: {undirected: [no, yes]}}
  - {job: friends, generate: {kind: friends, rows: 40, degree: 4}}
  - {job: grandparents, generate: {kind: family, rows: 100}}
  - {job: smooth, absent: zero, generate: {kind: matrix, rows: 6, dense: true, dtype: float64}}
  - {job: matmul, smooth: true, dense: true, generate: {kind: matrix, rows: 9, cols: 7, per_row: 2}}
  - {job: matmul, transpose: left, input: cells}
"""


def points(folder="results"):
    return json.loads(Path(folder, "results.json").read_text())["points"]


def test_every_job_is_checked_against_the_reference(cli, save):
    save("1,3\t2\n2,1\t5\n", "cells")
    status, out, err = cli("sweep", save(EVERY_JOB, "s.yaml"), "-o", "mine")
    assert status == 0, err + out
    assert out.count("ok, by reference") == 11, err + out
    first = points("mine")[0]
    assert first["axes"] == {"rows": 100, "partitions": 1}
    assert len(first["runs"]) == 2
    assert first["peak_memory_bytes"] > 0
    assert "write" in first["phase_seconds"]
    assert "Speed-up over rows=100" in Path("mine/report.html").read_text()


def test_wrong_and_failed_points_are_marked_and_the_rest_go_on(cli, save, monkeypatch):
    monkeypatch.setattr(reference, "triangles", lambda edges: [("not", "a", "triangle")])
    save("a b\n")
    config = """
cases:
  - {job: triangles, input: in}
  - {job: topk, input: "<b>nowhere"}
  - {job: stream, input: in, mapper: cat, grid: {partitions: [1, 2]}}
  - {job: stream, input: in, mapper: seq 9, reducer: echo one, grid: {partitions: [1, 99]}}
"""
    assert cli("sweep", save(config, "s.yaml"))[0] == 1
    assert [point["status"] for point in points()] == [
        "wrong",
        "failed",
        "ok",
        "ok",
        "wrong",
        "wrong",
    ]
    assert "&lt;b&gt;nowhere" in Path("results/report.html").read_text()


def test_a_failure_is_worded_for_the_command_line(cli, save):
    config = "cases: [{job: topk, generate: {kind: ints, hot: 2}}]"
    _, _, err = cli("sweep", save(config, "s.yaml"))
    assert "Failed: --hot must be" in err
    assert points()[0]["error"].startswith("--hot must be")


def test_an_interrupted_sweep_continues(cli, save, monkeypatch):
    config = "cases: [{job: topk, generate: {kind: ints, rows: 9}, grid: {k: [1, 2, 3]}}]"
    measure = runner.measure
    measured = []

    def interrupted_once(point, *arguments):
        measured.append(point.options["k"])
        if len(measured) == 2:
            raise KeyboardInterrupt
        return measure(point, *arguments)

    monkeypatch.setattr(runner, "measure", interrupted_once)
    assert cli("sweep", save(config, "s.yaml"))[0] == 130
    assert len(points()) == 1
    assert cli("sweep", "s.yaml")[0] == 0
    assert measured == [1, 2, 2, 3]
    assert cli("sweep", save(config.replace("1, 2, 3", "3"), "s.yaml"))[0] == 0
    assert len(json.loads(Path("results/results.json").read_text())["other_points"]) == 3


def test_a_changed_input_is_measured_again(cli, save):
    for name in "ab":
        save("x\n", f"d/{name}")
        assert cli("sweep", save("cases: [{job: topk, input: d}]", "s.yaml"))[0] == 0
    assert points()[0]["bytes_read"] == 4


def test_workers_as_an_axis_on_ray(cli, save):
    config = "cases: [{job: topk, generate: {kind: ints, rows: 3e5}, grid: {workers: [1, 2]}}]"
    assert cli("sweep", save(config, "s.yaml"), "--engine", "ray")[0] == 0
    assert [(p["engine"], p["workers"]) for p in points()] == [("ray", 1), ("ray", 2)]


def test_the_time_is_the_median_without_the_warm_up(save, monkeypatch, tmp_path):
    clock = iter([0, 100, 0, 9, 0, 1, 0, 2])
    time = SimpleNamespace(perf_counter=clock.__next__, monotonic=lambda: 0)
    monkeypatch.setattr(measuring, "time", time)
    save("a\nb\na\n")
    (point,) = read_sweep(Value.load(save("cases: [{job: topk, input: in}]", "s.yaml"))).points
    found = measuring.measure(point, point.options, 3, tmp_path)
    assert found["seconds"] == 2
    assert found["runs"] == (9, 1, 2)
    assert found["records_per_second"] == 1.5
    assert found["bytes_per_second"] == 3
    assert found["answers"] == (digest([b"a\t2\n", b"b\t1\n"]),) * 3
