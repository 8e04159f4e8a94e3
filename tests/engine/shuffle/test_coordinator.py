import os
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import raymr
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by, descending
from raymr.engine.chunks import concat
from raymr.engine.scheduling import stages
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.task import Task, reduce_tasks, size_of
from raymr.plan.node import Usage
from raymr.plan.running import running
from tests.support import first_time

KEYS = np.random.default_rng(0).integers(5000, size=40_000)


def quarter(number):
    rows = np.arange(10_000) + 10_000 * number
    yield Batch(key=KEYS[rows], row=rows)


def sources():
    return [Task(f"quarter {n}", partial(quarter, n), size=160_000) for n in range(4)]


def words(batch):
    return batch.numbers("key")


def contents(coordinator, partitions):
    return list(coordinator.chunks("reduce", reduce_tasks(partitions, lambda c: [concat(c)])))


@pytest.mark.parametrize("partitions", [None, 1, 7, 257])
def test_equal_keys_meet_in_input_order_within_memory(engine, partitions):
    with raymr.connect(partitions=partitions, memory="400KB"), running(Usage()) as coordinator:
        shuffled, _ = coordinator.shuffle("map", sources(), words)
        assert max(map(size_of, shuffled)) <= coordinator.sizes.partition_limit
        batches = contents(coordinator, shuffled)
    assert sum(len(np.unique(batch.numbers("key"))) for batch in batches) == len(np.unique(KEYS))
    assert (
        by("key").sort(concat(batches)).numbers("row").tolist()
        == KEYS.argsort(kind="stable").tolist()
    )


@pytest.mark.parametrize("order", [by("key"), by(descending("key"), "row")])
def test_ranges_are_in_order_and_within_memory(engine, order):
    with raymr.connect(partitions=3, memory="400KB"), running(Usage()) as coordinator:
        ranges = RangeShuffle(coordinator, order).of_tasks("map", sources())
        assert max(map(size_of, ranges)) <= coordinator.sizes.partition_limit
        result = concat(map(order.sort, contents(coordinator, ranges)))
    assert result.records() == order.sort(Batch(key=KEYS, row=np.arange(len(KEYS)))).records()


def test_small_partitions_are_merged():
    overestimated = [Task(task.name, task.function, size=10**9) for task in sources()]
    with running(Usage()) as coordinator:
        assert len(coordinator.shuffle("map", overestimated, words)[0]) == 1


def test_shards_are_dropped_once_read(engine):
    with running(Usage()) as coordinator:
        partitions, _ = coordinator.shuffle("map", sources(), words)
        assert all(shard.stored.ref is not None for shard in partitions[0])
        contents(coordinator, partitions)
        assert all(shard.stored.ref is None for shards in partitions for shard in shards)


def test_a_dead_actors_task_is_retried(on_ray, tmp_path):
    def die_once(chunks):
        yield from chunks
        if first_time(tmp_path / "died"):
            os._exit(1)

    with running(Usage()) as coordinator:
        shuffled, _ = coordinator.shuffle("map", [task.then(die_once) for task in sources()], words)
        assert sorted(concat(contents(coordinator, shuffled)).numbers("row")) == list(
            range(len(KEYS))
        )
    assert coordinator.stats.retries == 1


def test_an_input_that_changes_spoils_no_result(engine, save, tmp_path):
    raymr.read_lines(save("earlier\n")).write("out")

    def append(line):
        with open(tmp_path / "in", "a") as file:
            file.write("more\n")
        yield line

    with pytest.raises(raymr.RunError, match="in changed during the run"):
        raymr.read_lines("in").map(append).write("out", overwrite=True)
    assert Path("out/part-00000").read_text() == "earlier\n"


def test_an_actor_whose_mapped_file_is_cut_short_names_the_cause(on_ray):
    pl.DataFrame({"n": np.arange(10**6)}).write_parquet("t.parquet", row_group_size=10**6)

    def cutting(table):
        os.truncate("t.parquet", 100)
        return table

    with raymr.connect(memory="40MB"), pytest.raises(raymr.RunError, match="changed during"):
        raymr.read_table("t.parquet").map_batches(cutting).count()


def test_the_driver_takes_brief_stages_of_a_large_run_unless_it_calls_python(on_ray, monkeypatch):
    pl.DataFrame({"n": np.arange(10**6), "k": np.arange(10**6) % 3}).write_parquet("large.parquet")
    pl.DataFrame({"k": [0, 1], "name": ["a", "b"]}).write_parquet("small.parquet")

    def in_driver(name):
        small = raymr.read_table("small.parquet").with_columns(name)
        joined = raymr.read_table("large.parquet").join(small, on="k")
        sums = joined.group_by("name").agg(pl.col("n").sum())
        assert sorted(sums.collect()) == [(n, sum(range(k, 10**6, 3))) for k, n in enumerate("ab")]
        return [stage.spans[0].actor == "driver" for stage in sums.stats.stages]

    assert not any(in_driver("name"))
    monkeypatch.setattr(stages, "LARGE_RUN_BYTES", 1000)
    assert in_driver("name") == [True, False, True]
    assert not any(in_driver(pl.col("name").map_elements(os.fspath, return_dtype=pl.String)))
