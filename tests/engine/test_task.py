from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.engine.scheduling.lifetimes import count_readers, expect_steps, hold, mark_read, release
from raymr.engine.task import Task, counting_tasks, cut_evenly, in_fewer, rows_of, unchanged
from tests.engine.tasks import shard_of


def rows_in(shards):
    return [(shard.stored, row) for shard in shards for row in range(shard.start, shard.stop)]


@given(st.lists(st.integers(1, 20), min_size=1), st.integers(1, 30))
def test_shards_are_cut_into_the_fewest_even_runs(sizes, limit):
    shards = [shard_of(rows, 8 * rows) for rows in sizes]
    runs = cut_evenly(shards, 8 * limit)
    assert [row for run in runs for row in rows_in(run)] == rows_in(shards)
    assert len(runs) == len(range(0, sum(sizes), limit))
    assert max(map(rows_of, runs)) <= min(limit, min(map(rows_of, runs)) + 1)


def readers(*shards):
    return [Task("reader", unchanged, [[shard]]) for shard in shards]


def test_a_chunk_stays_until_every_task_of_a_stage_has_read_it():
    shard = shard_of(5, 40)
    count_readers(tasks := readers(shard.part(0, 2), shard, shard, shard.part(2, 5)))
    for task in tasks:
        assert shard.stored.ref
        mark_read(task.reads())
    assert shard.stored.ref is None


def test_a_chunk_waits_for_each_step_that_the_plan_expects():
    expect_steps([shard := shard_of(5, 40)], 2)
    for stage in readers(shard, shard, shard), readers(shard):
        assert shard.stored.ref
        count_readers(stage)
        mark_read(read for task in stage for read in task.reads())
    assert shard.stored.ref is None


def test_a_held_chunk_stays_until_it_is_released():
    (shard,) = hold([shard_of(5, 40)])
    count_readers(readers(shard))
    mark_read([shard])
    assert shard.stored.ref
    release([shard])
    assert shard.stored.ref is None


def test_each_fused_step_gets_its_own_inputs():
    task = Task("test", lambda a, b: f"({a} {b})", ["a", "b"]).then(str.upper)
    task = task.then(lambda before, c, d: f"{before} {c} {d}", "c", "d")
    assert task.function(*task.inputs) == "(A B) c d"
    assert task.steps == 3


def test_counting_tasks_know_the_rows_before_them():
    partitions = [[], [shard_of(2, 1), shard_of(3, 1)], [], [shard_of(4, 1)], [shard_of(1, 1)]]
    tasks = counting_tasks(partitions, lambda start, _: start)
    assert [task.function([]) for task in tasks] == [0, 5, 9]


@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_fewer_tasks_yield_the_same_chunks_in_order(count):
    tasks = [Task("t", chain, [[n]] * n, size=n) for n in range(5)]
    fewer = in_fewer(tasks, count)
    assert len(fewer) == min(count, 5)
    assert sum(task.size for task in fewer) == 10
    chunks = [chunk for task in fewer for chunk in task.function(*task.inputs)]
    assert chunks == [n for n in range(5) for _ in range(n)]
