"""What a run tells of itself: tallies, times and stages."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from raymr.engine import context
from raymr.engine.context import MAX_HOT_KEYS, Tally, doing, timed
from raymr.engine.stats import Span, Stage, Stats
from tests.engine.tasks import in_a_task


def test_a_stage_lasts_from_its_first_start_to_its_last_end():
    spans = [Span("task", "actor", start, end, "done") for start, end in ((2, 9), (1, 3), (4, 5))]
    assert Stage("map", 3, spans=spans).seconds == 8
    assert Stage("map", 0).seconds == 0


def test_a_long_name_keeps_its_ends():
    assert Stage("write", 1, tuple("abcde")).name == "a → b → c → d → e → write"
    assert Stage("write", 1, tuple("abcdef")).name == "a → b → … → e → f → write"


def test_the_summary_and_the_figures_add_up_the_stages():
    stages = [Stage("map", 1, partition_bytes=sizes) for sizes in ([1024, 1024], [512])]
    stats = Stats("ray", 4, stages, seconds=1.5, retries=2)
    stats.tally.records_read = 1234
    assert repr(stats) == (
        "1.50 s on Ray with 4 workers: 1,234 records read, 2.5 KB shuffled, 2 retries"
    )
    figures = json.loads(json.dumps(stats.to_dict()))
    assert figures["records_read"] == 1234
    assert figures["bytes_shuffled"] == 2560


def test_a_name_does_not_say_its_last_step_twice():
    assert Stage("read", 1, ("read in.txt",)).name == "read in.txt"
    assert Stage("write", 1, ("read in.txt",)).name == "read in.txt → write"


@dataclass
class Kinds:
    names: set = field(default_factory=set)

    def add(self, other):
        self.names |= other.names


@pytest.mark.parametrize("seed", range(3))
def test_tallies_add_up_alike_in_any_order(seed):
    total = Tally()
    for n in random.Random(seed).sample(range(30), 30):
        tally = Tally(Counter(up=n, down=-n), seconds={"parse": 2})
        tally.hot_keys = [(f"{n:02}", n // 15)]
        tally.finding(Kinds, "left").names.add(n % 3)
        tally.finding(Kinds, "right").names.add("text")
        total.add(tally)
    assert dict(total.counters) == {"up": 435, "down": -435}
    assert total.seconds == {"parse": 60}
    assert total.findings(Kinds) == [Kinds({0, 1, 2}), Kinds({"text"})]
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
    assert task.tally.seconds["parse"] == 3
    assert task.tally.seconds["write"] == 30
