"""On a simulated clock, so every time and every number of attempts here is exact."""

from collections import Counter
from functools import partial
from operator import methodcaller

import numpy as np
import pytest

import raymr
from bench.simulated import SimulatedRunner
from raymr.base.errors import RestartError
from raymr.columns.batch import Batch
from raymr.engine.chunks import concat
from raymr.engine.scheduling.scheduler import MAX_CRASHES, STRAGGLER_FACTOR, STRAGGLER_SECONDS
from raymr.engine.settings import Settings
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, reduce_tasks

MAPS, ROWS = 8, 200_000


def keys(number):
    yield Batch(key=np.arange(ROWS) + number * ROWS)


def total(chunks):
    yield Batch(key=np.array([concat(chunks).numbers("key").sum()]))


def coordinator_of(runner, **settings):
    return ShuffleCoordinator(runner, Settings(partitions=4, **settings), False, "run")


def summed(coordinator, source=keys):
    """Eight maps, and then four reducers."""
    tasks = [Task(f"map {n}", partial(source, n), size=8 * ROWS) for n in range(MAPS)]
    partitions, _ = coordinator.shuffle("map", tasks, methodcaller("numbers", "key"))
    chunks = coordinator.chunks("reduce", reduce_tasks(partitions, total))
    return sum(int(chunk.numbers("key")[0]) for chunk in chunks)


def statuses(runner, **settings):
    coordinator = coordinator_of(runner, **settings)
    assert summed(coordinator) == sum(range(MAPS * ROWS))
    return Counter(span.status for stage in coordinator.stats.stages for span in stage.spans)


def test_actors_are_kept_busy_and_only_what_has_to_cross_does():
    runner = SimulatedRunner(dict.fromkeys("abcd", 1))
    summed(coordinator := coordinator_of(runner))
    assert coordinator.stats.retries == 0
    assert runner.clock == 3
    assert coordinator.stats.to_dict()["bytes_between_nodes"] == runner.bytes_between_nodes
    assert runner.bytes_between_nodes == pytest.approx(8 * MAPS * ROWS * 3 / 4, rel=0.01)


def test_a_lost_node_costs_only_its_own_work():
    runner = SimulatedRunner(dict.fromkeys("abcd", 1), losses={"d": 1.5})
    found = statuses(runner)
    assert found["crashed"] == 1
    assert found["remade"] == 1
    assert found["done"] == 12


@pytest.mark.parametrize("time", np.arange(0.5, 6, 0.5))
def test_a_node_lost_at_any_time_has_no_task_redone_twice(time):
    coordinator = coordinator_of(SimulatedRunner({"a": 1, "b": 1}, losses={"b": time}))
    assert summed(coordinator) == sum(range(MAPS * ROWS))
    spans = Counter((s.task, s.status) for stage in coordinator.stats.stages for s in stage.spans)
    assert [count for (_, status), count in spans.items() if status == "done"] == [1] * 12
    assert all(count == 1 for (_, status), count in spans.items() if status == "remade")


@pytest.mark.parametrize("usual", [1, 20])
def test_a_frozen_task_is_raced_once_it_is_overdue(usual):
    def seconds(call, node):
        return 10**6 if (call.name, node) == ("map 0", "a") else usual

    runner = SimulatedRunner(dict.fromkeys("abcd", 1), seconds)
    assert statuses(runner) == {"done": 12, "overtaken": 1}
    overdue = max(STRAGGLER_SECONDS, STRAGGLER_FACTOR * usual)
    assert runner.clock == pytest.approx(overdue + 2 * usual, abs=0.25)


def test_without_speculation_a_slow_task_is_waited_for():
    runner = SimulatedRunner({"a": 2}, lambda call, _: 100 if call.name == "map 0" else 1)
    assert statuses(runner, speculate=False) == {"done": 12}
    assert runner.clock == 102


def test_a_task_that_takes_each_node_with_it_is_given_up():
    nodes = "abcde"
    losses = {node: number + 0.5 for number, node in enumerate(nodes)}
    runner = SimulatedRunner(dict.fromkeys(nodes, 1), lambda *_: 5, losses)
    with pytest.raises(raymr.RunError, match=f"Gave up on poison after {MAX_CRASHES} attempts"):
        coordinator_of(runner).run("map", [Task("poison", partial(keys, 0))])
    assert runner.clock == MAX_CRASHES - 0.5


def test_drained_nodes_count_against_no_task(monkeypatch):
    monkeypatch.setattr("raymr.engine.scheduling.scheduler.MAX_CRASHES", 1)
    monkeypatch.setattr("raymr.engine.scheduling.scheduler.MAX_LOSSES", 1)
    losses = {"a": 0.5, "b": 3.5, "c": 5.5}
    found = statuses(SimulatedRunner(dict.fromkeys("abcd", 1), losses=losses, drained="abc"))
    assert found["crashed"] > 1
    assert found["lost input"] > 0


@pytest.mark.parametrize(("may_restart", "error"), [(True, RestartError), (False, raymr.RunError)])
def test_work_that_differs_when_it_is_redone_is_not_mixed_in(may_restart, error):
    numbers = iter(range(100))
    coordinator = coordinator_of(SimulatedRunner({"a": 1, "b": 1}, losses={"b": 4.5}))
    coordinator.scheduler.may_restart = may_restart
    with pytest.raises(error):
        summed(coordinator, lambda _: keys(next(numbers)))
