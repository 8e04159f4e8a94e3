import pytest

from raymr.base.errors import InputError
from raymr.config.document import Value
from raymr.config.sweep import read_sweep
from tests.support import ROOT


@pytest.mark.parametrize("name", ["workers", "partitions", "input-size", "skew"])
def test_the_shipped_sweeps_are_valid(name):
    assert len(read_sweep(Value.load(str(ROOT / f"configs/{name}.yaml"))).points) >= 6


def points(save, case):
    return read_sweep(Value.load(save(f"cases:\n  - {case}", "s.yaml"))).points


def test_a_grid_has_every_combination_and_settings_do_not_change_the_question(save):
    grid = "grid: {k: [1, 2], partitions: [3, 4], memory: 1GB}"
    found = points(save, f"{{job: topk, k: 9, generate: {{kind: ints, rows: [5, 6]}}, {grid}}}")
    wanted = [{"rows": r, "k": k, "partitions": p} for r in (5, 6) for k in (1, 2) for p in (3, 4)]
    assert [point.axes for point in found] == wanted
    assert [point.options for point in found] == [{"k": axes["k"]} for axes in wanted]
    assert found[0].settings == {"partitions": 3, "memory": "1GB"}
    questions = [point.question for point in found]
    assert questions[::2] == questions[1::2]
    assert len(set(questions)) == 4


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("{job: 'os:getcwd', input: a}", "no parameter `input`"),
        ("{job: 'builtins:dict'}", "cannot load"),
        ("{job: topk}", "'input' is missing"),
        ("{job: topk, input: a, generate: {kind: ints}}", "give either"),
        ("{job: topk, generate: {kind: [ints, nuts]}}", "unknown kind 'nuts'"),
        ("{job: topk, generate: {kind: [urls, ints], zipf: 1}}", "unknown key 'zipf'"),
        ("{job: topk, input: a, grid: {workers: [1, 0]}}", "workers.* 1 or more"),
    ],
)
def test_a_bad_case_is_reported_with_its_line(save, case, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        points(save, case)
