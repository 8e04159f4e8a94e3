"""How users' functions and classes are run, and what they share with the driver."""

import functools
import os
import pickle
import time
from collections import Counter

import numpy as np
import pytest

import raymr
from raymr.engine.scheduling import scheduler
from tests.support import first_time, python


def sink_class(folder, pause=lambda n: 0):
    class Sink:
        """Keeps its rows back until it is closed."""

        def __init__(self):
            self.rows = []

        def __call__(self, n):
            time.sleep(pause(n))
            self.rows.append(n)
            yield n

        def close(self):
            with open(folder / f"sink {os.getpid()}", "a") as file:
                print(*self.rows, file=file)

    return Sink


def written(folder):
    return {int(n) for path in folder.glob("sink *") for n in path.read_text().split()}


def test_flush_ends_each_task(engine):
    class Tally:
        def __init__(self, step):
            self.step, self.counts = step, Counter()

        def __call__(self, n):
            self.counts[n % 3] += self.step

        def flush(self):
            yield from self.counts.items()
            self.counts.clear()

    counts = raymr.from_items(range(90)).map(functools.partial(Tally, 2))
    assert dict(counts.reduce_by_key(int.__add__)) == {0: 60, 1: 60, 2: 60}


def test_an_instance_that_was_left_half_way_is_replaced():
    class Buffer:
        def __init__(self):
            self.held = []

        def __call__(self, n):
            self.held.append(n)
            yield "seen"

        def flush(self):
            yield from self.held
            self.held = []

    limited = raymr.from_items(range(800)).map(Buffer).filter(lambda n: n != "seen").limit(250)
    assert limited.collect() == list(range(250))


def test_records_from_close_are_an_error(engine):
    class Late:
        def __call__(self, n):
            return []

        def close(self):
            yield "lost"

    with pytest.raises(raymr.InputError, match="flush"):
        raymr.from_items([1]).map(Late).count()


def test_instances_are_closed_when_a_loop_ends_early(engine, tmp_path):
    rows = iter(raymr.from_items(range(80)).map(sink_class(tmp_path, lambda n: 0.02)))
    first = [next(rows) for _ in range(15)]
    rows.close()
    assert written(tmp_path) >= set(first)


def test_nested_results_close_their_instances_and_see_new_broadcast_values(engine, tmp_path):
    shared = raymr.broadcast([0])
    for n in raymr.from_items([1, 2]):
        shared.value[0] = n
        inner = raymr.from_items([n]).map(sink_class(tmp_path)).apply(lambda _: shared.value[0])
        assert inner.collect() == [n]
        assert n in written(tmp_path)


@pytest.mark.parametrize("speculate", [True, False])
def test_the_slower_twin_is_closed_too(on_ray, tmp_path, monkeypatch, speculate):
    monkeypatch.setattr(scheduler, "STRAGGLER_SECONDS", 0.3)
    sink = sink_class(tmp_path, lambda n: 4 if n == 79 and first_time(tmp_path / "slow") else 0.005)
    with raymr.connect(speculate=speculate):
        (data := raymr.from_items(range(80)).map(sink)).count()
    assert written(tmp_path) == set(range(80))
    assert bool(data.stats.retries) == speculate


def test_a_failing_duplicate_fails_no_healthy_run(on_ray, tmp_path, monkeypatch):
    def once(n):
        if n == 79:
            assert first_time(tmp_path / "taken")
            time.sleep(2.5)
        return n

    monkeypatch.setattr(scheduler, "STRAGGLER_SECONDS", 0.3)
    assert (data := raymr.from_items(range(80)).apply(once)).count() == 80
    assert "failed" in [span.status for span in data.stats.stages[-1].spans]


def test_the_users_exception_is_the_cause(engine):
    class LocalError(Exception):
        pass

    def fail(_):
        raise LocalError(7)

    with pytest.raises(raymr.UserCodeError) as caught:
        raymr.from_items([0]).apply(fail).count()
    assert type(caught.value.__cause__) is LocalError
    assert caught.value.__cause__.args == (7,)


def test_functions_work_on_copies(engine):
    seen = []
    data = raymr.from_items([0]).apply(lambda n: seen.append(n) or len(seen))
    assert data.collect() == [1]
    assert data.collect() == [1]
    assert seen == []


def test_a_script_and_its_modules_run_as_the_driver_has_them(save):
    save("LEAST = 0\ndef keep(n):\n    return n >= LEAST\n", "rules.py")
    code = """
import dataclasses, importlib, pathlib, raymr, rules
@dataclasses.dataclass
class Box:
    n: int
    def scaled(self):
        return self.n * SCALE
for engine in ("ray", "inline"):
    with raymr.connect(engine=engine):
        rules.LEAST, SCALE = 90, 1
        boxes = raymr.from_items(range(100)).filter(rules.keep).apply(Box)
        print(boxes.count(), boxes.take(1) == [Box(90)], end=" ")
        SCALE = 2
        print(Box(1).scaled(), boxes.apply(Box.scaled).take(1), end=" ")
with raymr.connect():
    pathlib.Path("rules.py").write_text("def keep(n): return n < 3")
    print(raymr.from_items(range(100)).filter(importlib.reload(rules).keep).count())
"""
    done = python(code)
    assert done.stdout == "10 True 2 [180] " * 2 + "3\n", done.stderr


def test_a_class_is_built_once_per_actor_and_closed(engine, tmp_path):
    table = raymr.broadcast({n: n * n for n in range(100_000)})

    class Square:
        def __init__(self):
            self.log = open(tmp_path / f"{os.getpid()}.log", "a")  # noqa: SIM115
            self.log.write("built\n")

        def __call__(self, n):
            raymr.counter("calls").add()
            yield table.value[n]

        def close(self):
            self.log.write("closed\n")
            self.log.close()

    result = raymr.from_items(range(200)).map(Square)
    assert result.collect() == [n * n for n in range(200)]
    assert result.stats.counters == {"calls": 200}
    assert {log.read_text() for log in tmp_path.glob("*.log")} == {"built\nclosed\n"}


def test_an_exception_shows_the_users_frames_once_and_is_not_retried(engine, save):
    def invert(line):
        yield line, 1 / int(line)

    data = raymr.read_lines(save("1\n0\n")).map(invert)
    with pytest.raises(
        raymr.UserCodeError, match="invert failed on the record '0' of in"
    ) as caught:
        data.collect()
    assert str(caught.value).count("File ") == 1
    assert "1 / int(line)" in str(caught.value)
    assert data.stats.retries == 0
    with pytest.raises(raymr.UserCodeError, match=r"(?s)on the key 'k'.*StopIteration"):
        raymr.from_items([("k", 1)]).reduce(lambda _, values: [next(values), next(values)]).count()


def test_counters_add_up_whole_numbers_by_name():
    def count(n):
        raymr.counter("sum").add(np.int8(n))
        raymr.counter(n % 2).add()

    (data := raymr.from_items(range(100)).map(count)).count()
    assert data.stats.counters == {"sum": 4950, "0": 50, "1": 50}
    with pytest.raises(raymr.UserCodeError, match="TypeError"):
        raymr.from_items([0.5]).map(lambda n: raymr.counter("sum").add(n)).count()


def test_steps_share_one_copy_of_a_broadcast_value():
    shared = raymr.broadcast([1])
    ids = raymr.from_items(range(8)).apply(lambda _: id(shared.value))
    (pair,) = set(ids.apply(lambda first: (first, id(shared.value))))
    assert pair[0] == pair[1]
    assert pair[0] != id(shared.value)


def test_a_broadcast_value_may_be_pickled_or_hold_another():
    outer = raymr.broadcast({"inner": raymr.broadcast(7)})
    assert pickle.loads(pickle.dumps(outer)).value["inner"].value == 7
    assert raymr.from_items([1]).apply(lambda n: n + outer.value["inner"].value).collect() == [8]


def test_a_counter_outside_a_job_counts_nothing():
    assert raymr.counter("calls").add() is None
