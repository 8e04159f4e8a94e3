import random
from collections import Counter
from types import SimpleNamespace

import pytest

from raymr.engine import context
from raymr.engine.context import MAX_HOT_KEYS, MAX_NOTES, Tally, doing, timed
from tests.engine.tasks import in_a_task


@pytest.mark.parametrize("seed", range(3))
def test_tallies_add_up_alike_in_any_order(seed):
    total = Tally()
    for n in random.Random(seed).sample(range(30), 30):
        own = Tally(Counter(up=n, down=-n), seconds={"parse": 2}, notes=[n])
        own.hot_keys = [(f"{n:02}", n // 15)]
        own.see("kind", n % 3)
        total.add(own)
    assert dict(total.counters) == {"up": 435, "down": -435}
    assert (total.seconds, total.seen) == ({"parse": 60}, {"kind": {0, 1, 2}})
    assert total.notes == list(range(MAX_NOTES))
    assert total.hot_keys == [(str(15 + n), 1) for n in range(MAX_HOT_KEYS)]


def test_each_second_is_booked_to_the_innermost_activity(monkeypatch):
    clock = [0]
    monkeypatch.setattr(context, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def slow():
        for _ in range(3):
            clock[0] += 1
            yield

    with in_a_task() as task, doing("write"):
        for _ in timed("parse", slow()):
            clock[0] += 10
    assert (task.tally.seconds["parse"], task.tally.seconds["write"]) == (3, 30)
