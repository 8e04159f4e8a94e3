"""Calls that raise, under `max_errors` and `errors`."""

import json
from pathlib import Path

import pytest

import raymr


def listed(path="failed.jsonl"):
    return list(map(json.loads, Path(path).read_text().splitlines()))


def inverse(n):
    return 1 / (n % 7)


def halves(n):
    yield n
    yield 1 / (n % 7)


def inverse_of_sum(key, values):
    yield key
    yield 1 / (sum(values) % 7)


NUMBERS = range(200)
GOOD = [n for n in NUMBERS if n % 7]
BAD = [n for n in NUMBERS if not n % 7]


@pytest.mark.parametrize("translate", [True, False])
def test_a_failed_call_yields_nothing_and_is_listed_in_input_order(engine, translate):
    numbers = raymr.from_items(NUMBERS)
    pairs = raymr.from_items((n, n) for n in NUMBERS)
    options = {"max_errors": len(BAD), "errors": "failed.jsonl"}
    both = [value for n in GOOD for value in (n, inverse(n))]
    cases = [
        (numbers.map(halves, **options), both, BAD),
        (numbers.apply(inverse, **options), list(map(inverse, GOOD)), BAD),
        (numbers.map(halves, concurrency=4, **options), both, BAD),
        (
            pairs.map_values(inverse, **options),
            [(n, inverse(n)) for n in GOOD],
            [(n, n) for n in BAD],
        ),
        (pairs.reduce(inverse_of_sum, **options), both, BAD),
    ]
    for data, records, failed in cases:
        with raymr.connect(translate=translate, partitions=1):
            assert data.collect() == records
        assert [line["record"] for line in listed()] == list(map(repr, failed))
        assert data.stats.counters == {"failed calls passed over": len(BAD)}


def test_a_line_tells_the_step_and_the_error():
    raymr.from_items([7]).apply(lambda n: n).apply(inverse, errors="failed.jsonl").count()
    (line,) = listed()
    assert "return 1 / (n % 7)" in line.pop("traceback")
    assert line == {
        "step": "inverse",
        "record": "7",
        "error": "ZeroDivisionError",
        "message": "division by zero",
    }


@pytest.mark.parametrize("allowed", [0, len(BAD) - 1])
def test_one_failure_too_many_stops_the_run_and_writes_no_result(engine, allowed):
    with pytest.raises(raymr.UserCodeError, match=f"(?s)max_errors={allowed} .*ZeroDivisionError"):
        raymr.from_items(NUMBERS).apply(inverse, max_errors=allowed).write("out")
    assert not Path("out").exists()


def test_only_that_steps_failures_are_passed_over():
    with pytest.raises(raymr.UserCodeError, match="inverse failed on the record 7"):
        raymr.from_items([7]).map(lambda n: [n], max_errors=5).apply(inverse).count()
    with pytest.raises(raymr.InputError, match="bare tuple"):
        raymr.from_items([7]).map(lambda n: (n, n), max_errors=5).count()


def test_what_a_call_yields_is_kept_as_it_was_however_much_it_is():
    def growing(count):
        state = [0]
        for state[0] in range(abs(count)):
            yield state
        assert count > 0

    with raymr.connect(memory="1MB"):
        data = raymr.from_items([3, -20_000, 20_000]).map(growing, max_errors=1)
        assert data.collect() == [[n] for count in (3, 20_000) for n in range(count)]
    assert data.stats.tally.bytes_spilled


def test_a_step_that_a_plan_runs_twice_lists_each_failure_once():
    data = raymr.from_items(NUMBERS).apply(lambda n: (inverse(n), n), errors="failed.jsonl")
    data.reduce_by_key(max).limit(3).union(data).count()
    assert len(listed()) == len(BAD)


def test_the_list_replaces_only_an_earlier_one(save):
    raymr.from_items([0]).apply(inverse, errors="failed.jsonl").count()
    raymr.from_items([1]).apply(inverse, errors="failed.jsonl").count()
    assert listed() == []
    for path, message in [
        (save("mine"), "no list of failed calls"),
        ("out/failed", "inside"),
        ("ignore", "max_errors"),
    ]:
        with pytest.raises(raymr.InputError, match=message):
            raymr.from_items([0]).apply(inverse, errors=path).write("out")


def test_a_checkpoint_keeps_the_list_of_the_run_that_made_it():
    for _ in range(2):
        raymr.from_items(NUMBERS).apply(inverse, errors="failed.jsonl").checkpoint("saved").count()
        assert len(listed()) == len(BAD)
    with pytest.raises(raymr.UserCodeError):
        raymr.from_items(NUMBERS).apply(inverse).checkpoint("saved").count()


def test_a_cache_keeps_the_list_of_the_run_that_filled_it():
    data = raymr.from_items(NUMBERS).apply(inverse, errors="failed.jsonl").cache()
    for _ in range(2):
        data.count()
        assert len(listed()) == len(BAD)
