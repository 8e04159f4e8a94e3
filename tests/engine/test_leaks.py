"""What a run owns: nobody else changes it, and it is freed when nothing needs it."""

import dataclasses
import gc
import os
import time
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import raymr
from raymr.base.units import MB
from tests.support import wait_until


def new_class():
    return dataclasses.make_dataclass("Point", ["x"], frozen=True)


def instances(count):
    point = new_class()
    return raymr.from_items(range(count)).apply(point), weakref.ref(point)


def test_a_class_is_freed_after_its_run(engine):
    next(unfinished := iter(raymr.from_items(range(4))))
    data, point = instances(4)
    assert len(data.distinct().collect()) == 4
    del data
    gc.collect()
    assert point() is None
    unfinished.close()


def test_an_actor_frees_the_classes_and_broadcast_values_of_earlier_runs(on_ray):
    def classes_alive(_):
        return sum(cls.__name__ == "Point" for cls in object.__subclasses__())

    def run():
        point, value = new_class(), raymr.broadcast(np.zeros(MB))
        point.value = lambda _: value.value[0]
        raymr.from_items(range(8)).apply(lambda n: (point(n), point(n).value())).collect()

    for _ in range(3):
        run()
    gc.collect()
    assert set(raymr.from_items(range(8)).apply(classes_alive)) == {0}
    wait_until(lambda: not objects_in_ray(), 20)


def objects_in_ray():
    from ray._private.worker import global_worker

    objects = global_worker.core_worker.get_all_reference_counts()
    return [name for name in objects if not name.startswith("ffff")]  # the others are actors


def test_records_outlast_all_other_references_to_their_class(engine):
    point = new_class()
    items = raymr.from_items([point(1), point(2)])
    made = instances(2)[0].cache()
    (both := items.union(made).cache()).count()
    del point, items, made
    raymr.from_items([0]).apply(str).count()
    gc.collect()
    assert [record.x for record in both] == [1, 2, 0, 1]


def test_a_class_lasts_from_a_sorts_samples_to_its_bounds(on_ray):
    class Rank:
        def __init__(self, number):
            self.number = number

        def __lt__(self, other):
            return self.number < other.number

    with raymr.connect(partitions=3):
        assert raymr.from_items(range(99, -1, -1)).sort(Rank).collect() == list(range(100))


def test_a_cache_keeps_little_more_on_disk_than_its_own_rows(tmp_path):
    def on_disk():
        total = 0
        for link in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                total += link.stat().st_size if link.readlink().parent == tmp_path else 0
        return total

    table = raymr.from_arrow({"k": np.random.default_rng(0).permutation(2 * MB)})
    with raymr.connect(memory="8MB", spill=str(tmp_path)):
        (cached := table.sort("k").cache()).count()
        table.sort("k").to_arrow()
        assert 10 * MB < on_disk() < 22 * MB
        assert np.array_equal(cached.to_arrow()["k"], np.arange(2 * MB))


def test_a_nested_run_leaves_the_outer_one_its_memory():
    def nested(table):
        with raymr.connect(memory="8GB"):
            raymr.from_items([1]).count()
        return table

    with raymr.connect(memory="1MB"):
        data = raymr.from_arrow({"k": np.arange(MB // 2)}).map_batches(nested).cache()
        data.count()
    assert data.stats.to_dict()["bytes_spilled"] > 6 * MB


@pytest.mark.usefixtures("on_ray")
def test_runs_that_overlap_each_have_their_own_number_of_actors(tmp_path):
    def meet(number):
        """Each pair of items needs two actors."""
        (tmp_path / str(number)).touch()
        wait_until((tmp_path / str(number ^ 1)).exists, 20)
        return number

    def process(_):
        time.sleep(0.02)
        return os.getpid()

    outer = iter(raymr.from_items(range(8)).apply(meet))
    assert next(outer) == 0
    with raymr.connect(workers=1):
        assert len(set(raymr.from_items(range(8)).apply(process))) == 1
    assert list(outer) == list(range(1, 8))
