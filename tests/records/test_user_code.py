import functools
import os
import time
from collections import Counter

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
        assert inner.collect() == [n] and n in written(tmp_path)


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
    class OwnError(Exception):
        pass

    def fail(_):
        raise OwnError(7)

    with pytest.raises(raymr.UserCodeError) as caught:
        raymr.from_items([0]).apply(fail).count()
    assert type(caught.value.__cause__) is OwnError and caught.value.__cause__.args == (7,)


def test_functions_work_on_copies(engine):
    seen = []
    data = raymr.from_items([0]).apply(lambda n: seen.append(n) or len(seen))
    assert (data.collect(), data.collect(), seen) == ([1], [1], [])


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
