"""When two answers agree, and which points that makes right or wrong."""

import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.results.target import lasting_place
from raymr.sweep.answers import digest
from raymr.sweep.results import SweepResults


def of(rows):
    return digest(f"{key}\t{value}\n".encode() for key, value in rows)


@given(st.lists(st.integers(1, 999), min_size=2, unique=True), st.sampled_from([1e-20, -0.1, 1e20]))
def test_only_order_and_the_last_bits_of_floats_may_differ(numbers, scale):
    rows = [(key, number * scale) for key, number in enumerate(numbers)]
    (a, x), (b, y), *rest = rows
    assert of(rows).agrees(of((key, math.nextafter(value, 0)) for key, value in rows[::-1]))
    for start in [(a, x)], [(a, y), (b, x)], [(a, x), ("c", y)], [(a, x), (b, y * 1.001)]:
        assert not of(rows).agrees(of(start + rest))


def test_whole_numbers_and_repeats_count_exactly():
    assert not of([("a", 10**18)]).agrees(of([("a", 10**18 + 1)]))
    assert not of([("a", 1)] * 2).agrees(of([("b", 1)] * 2))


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
    assert len(opened("a").points) == 1
    assert not opened("a").is_done("a")


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "not from a sweep"), ("[]", "not from a sweep"), ('{"format_version": 99}', "Upgrade")],
)
def test_another_file_is_refused_and_kept(save, content, message):
    save(content, "results.json")
    with pytest.raises(raymr.InputError, match=message):
        opened("a").save()
    assert Path("results.json").read_text() == content
