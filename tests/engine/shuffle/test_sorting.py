"""Sorting: samples, the ranges chosen from them, and merges from disk."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.lists import Lists
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.sampling import SAMPLES_PER_CHUNK, quantiles, sample_of, samples_overlap
from raymr.engine.shuffle.sorting import external_sort, sorted_tasks
from raymr.engine.task import Task, reduce_tasks, size_of
from raymr.plan.node import Usage
from raymr.plan.running import running
from tests.engine.tasks import shard_of

ORDER = by("key")


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    monkeypatch.setattr("raymr.engine.shuffle.ranges.SMALL_BYTES", 0)


def tasks_of(keys, count):
    rows = np.array_split(np.arange(len(keys)), count)
    chunks = [Batch(key=keys[part], row=part) for part in rows]
    return [Task("rows", partial(iter, [chunk]), size=chunk.nbytes) for chunk in chunks]


def run_sort(keys, count, limit=None):
    with running(Usage()) as coordinator:
        tasks = sorted_tasks(coordinator, "sort", tasks_of(keys, count), ORDER, limit)
        rows = [
            row for chunk in coordinator.chunks("collect", tasks) for row in chunk.numbers("row")
        ]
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
    assert result.numbers("row").tolist() == keys.argsort(kind="stable").tolist()
    assert coordinator.stats.to_dict()["bytes_spilled"] > rows.nbytes


KEYS = np.random.default_rng(0).integers(1000, size=20_000)


@pytest.mark.parametrize("guess", [[-5], [5000], [3, 3, 3]])
def test_poor_bounds_are_mended_and_equal_rows_stay_together(guess):
    tasks = [Task("keys", lambda: [Batch(key=KEYS)], size=KEYS.nbytes)]
    with raymr.connect(memory="400KB"), running(Usage()) as coordinator:
        shuffle = RangeShuffle(coordinator, by("key"))
        ranges = shuffle.by_guess("map", tasks, Batch(key=np.array(guess)))
        assert max(map(size_of, ranges)) <= coordinator.sizes.partition_limit
        chunks = coordinator.chunks("reduce", reduce_tasks(ranges, lambda chunks: [concat(chunks)]))
        parts = [sorted(chunk.numbers("key").tolist()) for chunk in chunks]
    assert all(low[-1] < high[0] for low, high in pairwise(parts))
    assert [key for part in parts for key in part] == sorted(KEYS.tolist())


def sample(start, stop):
    return sample_of(Batch(key=np.arange(start, stop)))


def test_a_sample_is_small_never_empty_and_the_same_each_time():
    assert sample(7, 8).records() == [(7,)]
    assert len(sample(0, 10**5)) == SAMPLES_PER_CHUNK
    assert sample(0, 999).records() == sample(0, 999).records()


def test_only_samples_of_one_range_overlap():
    assert samples_overlap([sample(0, 5000), sample(0, 5001)], by("key"))
    assert not samples_overlap([sample(0, 5000), sample(5000, 10_000)], by("key"))


def test_ranges_are_equal_in_bytes_and_not_in_rows():
    wide, narrow = (Batch(key=np.arange(100) + start) for start in (0, 100))
    bounds = quantiles([shard_of(100, 1000, narrow), shard_of(100, 4000, wide)], by("key"), 5)
    np.testing.assert_allclose(bounds.numbers("key"), [25, 50, 75, 100], atol=1)
