from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.lists import Lists
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.shuffle.sorting import external_sort, sorted_tasks
from raymr.engine.task import Task
from raymr.plan.node import Usage
from raymr.plan.running import running

ORDER = by("key")


def tasks_of(keys, count):
    rows = np.array_split(np.arange(len(keys)), count)
    chunks = [Batch(key=keys[own], row=own) for own in rows]
    return [Task("rows", partial(iter, [chunk]), size=chunk.nbytes) for chunk in chunks]


def run_sort(keys, count, limit=None):
    with running(Usage()) as coordinator:
        tasks = sorted_tasks(coordinator, "sort", tasks_of(keys, count), ORDER, limit)
        rows = [row for chunk in coordinator.chunks("collect", tasks) for row in chunk.row]
    assert rows == keys.argsort(kind="stable")[:limit].tolist()
    return coordinator.stats, tasks


@given(
    st.integers(0, 99),
    st.sampled_from([2, 50, 10**6]),
    st.sampled_from([None, 0, 1, 700]),
    st.sampled_from(["20KB", "1GB"]),
    st.booleans(),
)
def test_rows_come_in_stable_order(seed, distinct, limit, memory, presorted):
    keys = np.random.default_rng(seed).integers(distinct, size=3000)
    with raymr.connect(memory=memory, partitions=5):
        run_sort(np.sort(keys) if presorted else keys, 20, limit)


def test_a_hot_key_is_spread_over_the_partitions():
    rng = np.random.default_rng(0)
    with raymr.connect(partitions=10):
        _, tasks = run_sort(rng.integers(1000, size=40_000) * rng.integers(2, size=40_000), 40)
    assert max(task.size for task in tasks) < 0.2 * sum(task.size for task in tasks)


@pytest.mark.parametrize(("presorted", "stored"), [(False, 4), (True, 32)])
def test_only_clustered_input_is_all_stored_before_it_is_routed(presorted, stored):
    keys = np.random.default_rng(0).integers(10**6, size=40_000)
    with raymr.connect(partitions=8):
        stats, _ = run_sort(np.sort(keys) if presorted else keys, 32)
    assert sum(stage.tasks for stage in stats.stages if stage.action == "sort") == stored


@pytest.mark.parametrize("memory", [700, "30KB"])
def test_one_task_sorts_more_than_fits(memory):
    keys = np.random.default_rng(0).integers(9, size=600)
    rows = Batch(key=keys, row=np.arange(600), items=Lists.from_sizes(keys, np.ones(600, int)))
    chunks = [rows[start : start + 20] for start in range(0, 600, 20)]
    with raymr.connect(memory=memory), running(Usage()) as coordinator:
        task = Task("rows", lambda: external_sort(ORDER.argsort, chunks))
        result = concat(coordinator.chunks("sort", [task]))
    assert result.row.tolist() == keys.argsort(kind="stable").tolist()
    assert coordinator.stats.to_dict()["bytes_spilled"] > rows.nbytes
