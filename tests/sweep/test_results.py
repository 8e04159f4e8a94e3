from pathlib import Path

import pytest

import raymr
from raymr.io.results.target import lasting_place
from raymr.sweep.results import SweepResults


def opened(names):
    return SweepResults(lasting_place("results.json"), list(names), afresh=False)


@pytest.mark.parametrize(
    ("runs", "reference", "verdicts"),
    [
        ([[1, 1]], None, "ok"),
        ([[1, 2, 1]], None, "wrong"),
        ([[2], [1], [1]], None, "wrong ok ok"),
        ([[2], [1], [1]], [2], "ok wrong wrong"),
    ],
)
def test_the_reference_decides_or_else_most_runs(runs, reference, verdicts):
    results = opened("abc")
    for name, counts in zip("abc", runs, strict=False):
        answers = [[count] for count in counts]
        results.add({"id": name, "question": "q", "answers": answers, "reference": reference})
    assert [point["status"] for point in opened("abc").points] == verdicts.split()


def test_a_failed_point_is_not_done():
    opened("a").add({"id": "a", "question": "q", "status": "failed"})
    assert len(opened("a").points) == 1 and not opened("a").is_done("a")


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "not from a sweep"), ("[]", "not from a sweep"), ('{"format_version": 99}', "Upgrade")],
)
def test_another_file_is_refused_and_kept(save, content, message):
    save(content, "results.json")
    with pytest.raises(raymr.InputError, match=message):
        opened("a").save()
    assert Path("results.json").read_text() == content
