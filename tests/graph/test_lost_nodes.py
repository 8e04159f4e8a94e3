"""A node is lost at each moment of a job of rounds, on a simulated clock."""

import numpy as np
import pytest

import raymr
from bench.simulated import SimulatedRunner
from raymr.engine.settings import Settings
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.plan.lowering import lower
from raymr.plan.query import optimise_plan

ENDS = np.random.default_rng(0).integers(300, size=(500, 2))


def run(dataset, **losses):
    runner = SimulatedRunner({"a": 1, "b": 1, "c": 1}, losses=losses)
    coordinator = ShuffleCoordinator(runner, Settings(memory="12KB"), False, "run")
    tasks = lower(optimise_plan(dataset.node), coordinator).tasks
    rows = [row for chunk in coordinator.chunks("collect", tasks) for row in chunk.records()]
    return rows, coordinator.stats, runner.clock


@pytest.mark.parametrize(
    ("job", "options"),
    [
        ("pagerank", {"rounds": 25}),
        ("components", {}),
        ("distances", {"source": f"n{ENDS[0, 0]}"}),
        ("distances", {"source": f"n{ENDS[0, 0]}", "weight": 3, "undirected": True}),
        ("pagerank", {"rounds": 5, "weight": 3, "personalize": f"n{ENDS[0, 0]}"}),
        ("clustering", {}),
        ("communities", {}),
    ],
)
def test_a_loss_costs_no_more_than_a_few_runs(save, job, options):
    edges = save("source target km\n" + "".join(f"n{a} n{b} {a % 7}\n" for a, b in ENDS))
    dataset = getattr(raymr, job)(edges, **options)
    wanted, clean, seconds = run(dataset)
    assert clean.retries == 0
    retries = []
    for time in np.linspace(0.5, seconds - 1.5, 6):
        rows, stats, _ = run(dataset, b=time)
        assert rows == wanted
        retries.append(stats.retries)
    assert 0 < max(retries) <= 3 * sum(stage.tasks for stage in clean.stages)
