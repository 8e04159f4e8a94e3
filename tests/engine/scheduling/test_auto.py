"""When `auto` hands over to Ray, and that nothing else depends on it. Ray's side is simulated."""

import gc
import gzip
import os
import random
import threading
import weakref
from collections import Counter
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from operator import methodcaller
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from bench.simulated import SimulatedRunner
from raymr.columns.batch import Batch
from raymr.engine.process import this_process
from raymr.engine.scheduling import watch
from raymr.engine.scheduling.auto import AutoRunner
from raymr.engine.scheduling.pace import START_SECONDS
from raymr.engine.settings import Settings
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, reduce_tasks
from tests.support import python, wait_until


class SimulatedLaunch:
    """Its Ray is ready `delay` seconds after it is asked for. Tasks move the clock by `spend`."""

    def __init__(self, delay=3.0, **options):
        self.ray = SimulatedRunner({"a": 2}, **options)
        self.delay = delay
        self.begun_at = None

    def now(self):
        return self.ray.clock

    def spend(self, seconds):
        self.ray.clock += seconds

    def begin(self):
        if self.begun_at is None:
            self.begun_at = self.now()

    @property
    def runner(self):
        is_ready = self.begun_at is not None and self.now() >= self.begun_at + self.delay
        return self.ray if is_ready else None

    def coordinator(self, workers=2, user_code=True):
        settings = Settings(workers=workers, partitions=4)
        runner = AutoRunner(settings, self, user_code, self.now)
        return ShuffleCoordinator(runner, settings, False, "run")


@pytest.fixture(autouse=True)
def _no_earlier_runs(monkeypatch):
    monkeypatch.setattr(this_process, "seconds_forgone", 0.0)


@pytest.fixture
def unwatched(monkeypatch):
    """Decisions then fall between tasks, at exact times."""
    monkeypatch.setattr(watch, "LOOK_SECONDS", 600)


def tasks_of(launch, count, seconds):
    def keys(number):
        if not launch.runner:
            launch.spend(seconds)
        yield Batch(key=np.arange(1000) + 1000 * number)

    return [Task(f"map {number}", partial(keys, number), size=8000) for number in range(count)]


def attempts(coordinator):
    return Counter((s.actor, s.status) for stage in coordinator.stats.stages for s in stage.spans)


@pytest.mark.parametrize(
    ("count", "seconds", "workers", "begun_at"),
    [
        (40, 0.5, 2, 0.5),
        (4, 0.5, 2, None),
        (1, 100, 2, None),
        (40, 0.5, 1, None),
        (500, 0.004, 2, None),
    ],
    ids=["long", "short", "one task", "one worker", "tiny tasks"],
)
def test_ray_starts_only_if_it_would_save_time(unwatched, count, seconds, workers, begun_at):
    launch = SimulatedLaunch()
    launch.coordinator(workers).run("map", tasks_of(launch, count, seconds))
    assert launch.begun_at == begun_at


def test_the_time_lost_in_many_short_runs_adds_up(unwatched):
    launch = SimulatedLaunch(delay=1000)
    for _ in range(80):
        launch.coordinator().run("round", tasks_of(launch, 2, 0.1))
    assert launch.begun_at == pytest.approx(2 * START_SECONDS, abs=0.5)


def test_each_task_runs_once_and_chunks_follow_the_run_to_ray(unwatched):
    launch = SimulatedLaunch()
    coordinator = launch.coordinator()
    hash = methodcaller("numbers", "key")
    partitions, _ = coordinator.shuffle("map", tasks_of(launch, 10, 1), hash)
    made_here = [weakref.ref(shard.stored.ref) for shard in partitions[0][:4]]
    chunks = list(coordinator.chunks("reduce", reduce_tasks(partitions)))

    assert sorted(key for chunk in chunks for key in chunk.numbers("key")) == list(range(10_000))
    assert attempts(coordinator) == {("driver", "done"): 4, ("a", "done"): 6 + len(partitions)}
    assert "inline, and from 4.00 s on Ray with 2 workers" in repr(coordinator.stats)
    gc.collect()
    assert not any(ref() for ref in made_here)
    assert not any(shard.stored.ref for shards in partitions for shard in shards)


def test_a_chunk_made_here_and_lost_on_ray_is_made_again(unwatched):
    launch = SimulatedLaunch(delay=0)
    coordinator = launch.coordinator()
    first, *_ = coordinator.run("map", tasks_of(launch, 10, 1))
    coordinator.scheduler.fetch(first)
    first.stored.ref.node = "a node that has gone"
    assert coordinator.scheduler.fetch(first).numbers("key").tolist() == list(range(1000))
    assert attempts(coordinator)["a", "remade"] == 1


def test_the_actors_do_not_wait_for_a_long_first_task():
    launch = SimulatedLaunch(delay=0)
    coordinator = launch.coordinator()
    second_has_run = threading.Event()

    def first():
        launch.spend(60)
        wait_until(second_has_run.is_set, seconds=20)
        return ()

    def second():
        second_has_run.set()
        return ()

    tasks = [Task("first", first), Task("second", second), Task("third", tuple)]
    coordinator.run("map", tasks)
    assert attempts(coordinator) == {("driver", "done"): 1, ("a", "done"): 2}


def test_tasks_without_user_code_run_side_by_side_before_ray(unwatched):
    launch = SimulatedLaunch()
    both_at_work = threading.Barrier(2, timeout=20)

    def keys(number):
        both_at_work.wait()
        yield Batch(key=np.array([number]))

    tasks = [Task(f"map {number}", partial(keys, number)) for number in range(2)]
    chunks = launch.coordinator(user_code=False).chunks("map", tasks)
    assert [chunk.numbers("key").item() for chunk in chunks] == [0, 1]
    assert launch.begun_at is None


def test_a_failure_stops_the_task_beside_it():
    coordinator = SimulatedLaunch().coordinator(user_code=False)
    has_begun, has_ended = threading.Event(), threading.Event()

    def failing():
        has_begun.wait(20)
        raise raymr.InputError("bad line")

    def endless():
        has_begun.set()
        try:
            yield from repeat(Batch(key=np.arange(0)))
        finally:
            has_ended.set()

    with pytest.raises(raymr.InputError, match="bad line"):
        coordinator.run("map", [Task("failing", failing), Task("endless", endless)])
    coordinator.scheduler.close()
    wait_until(has_ended.is_set)


def test_threads_write_the_bytes_that_one_task_after_another_does(auto):
    rng = np.random.default_rng(0)
    rows = {"key": rng.integers(5000, size=200_000), "value": rng.random(200_000)}
    pq.write_table(pa.table(rows), "in.parquet", row_group_size=10_000)
    sums = raymr.read_table("in.parquet").group_by("key").agg(pl.col("value").sum()).sort("value")
    with raymr.connect(workers=2, memory="2MB"):
        sums.write("inline.csv")
        with auto():
            sums.write("auto.csv")
    assert Path("auto.csv").read_bytes() == Path("inline.csv").read_bytes()


def test_importing_is_no_pace(save, tmp_path, monkeypatch):
    save("import builtins\nbuiltins.while_importing()\n", "slow_to_import.py")
    monkeypatch.syspath_prepend(tmp_path)
    launch = SimulatedLaunch()
    looks = []
    monkeypatch.setattr(AutoRunner, "_look", lambda *arguments: looks.append(arguments))

    def while_importing():
        launch.spend(60)
        seen = len(looks)
        wait_until(lambda: len(looks) > seen + 1)

    def task():
        import slow_to_import  # noqa: F401

        return ()

    monkeypatch.setattr("builtins.while_importing", while_importing, raising=False)
    launch.coordinator().run("map", [Task(f"map {number}", task) for number in range(8)])
    assert launch.begun_at is None


@pytest.fixture
def auto(monkeypatch):
    """Gives a block whose runs hand over after so many tasks, whatever their pace."""

    @contextmanager
    def handing_over_after(tasks=10**6):
        def runner(launch):
            launch.asked += 1
            return launch.ray if launch.asked > tasks else None

        members = {"asked": 0, "runner": property(runner), "close": lambda _: None}
        launch = type("Launch", (SimulatedLaunch,), members)
        monkeypatch.setattr("raymr.engine.session.RayLaunch", lambda *_: launch())
        monkeypatch.setattr("raymr.engine.session._has_ray", lambda _: False)
        with raymr.connect(engine="auto", workers=2):
            yield

    return handing_over_after


def test_the_rows_do_not_depend_on_when_the_hand_over_comes(auto, unwatched):
    pairs = raymr.from_items(range(3000)).apply(lambda n: (n * n % 97, [n / 7]))
    sums = pairs.reduce(lambda key, lists: [(key % 5, sum(value for (value,) in lists))])
    data = sums.reduce(lambda key, values: [(key, list(values))])
    results = []
    engines = []
    for tasks in (0, 3, 11, 14, 10**6):
        with auto(tasks):
            results.append(data.collect())
        engines.append(data.stats.engine)
    assert results == results[:1] * 5
    assert engines == ["ray"] * 4 + ["inline"]


def test_a_function_that_no_actor_could_get_is_refused_at_any_size(auto):
    lock = threading.Lock()
    data = raymr.from_items([1]).apply(lambda _: lock.locked())
    assert data.collect() == [False]
    with auto(), pytest.raises(raymr.InputError, match="cannot be sent to the actors"):
        data.collect()


def test_functions_leave_the_callers_folder_and_random_numbers_alone(auto, tmp_path):
    def meddle(_):
        os.chdir("/")
        return random.random(), np.random.random()

    def next_draws(between):
        random.seed(1)
        np.random.seed(1)
        between()
        return random.random(), np.random.random()

    drawn = []
    with auto():
        data = raymr.from_items(range(8)).apply(meddle)
        assert next_draws(lambda: drawn.extend(data)) == next_draws(list)
    assert os.getcwd() == str(tmp_path)
    assert len({number for pair in [*drawn, next_draws(list)] for number in pair}) == 18


@pytest.mark.parametrize("name", ["lines.gz", "table.parquet", "items"])
def test_a_small_input_is_shared_out_before_a_function(name):
    texts = [str(number) for number in range(200)]
    with gzip.open("lines.gz", "wt") as file:
        print(*texts, sep="\n", file=file)
    pq.write_table(pa.table({"text": texts}), "table.parquet")
    source = {
        "lines.gz": lambda: raymr.read_lines(name),
        "table.parquet": lambda: raymr.read_table(name).apply(lambda row: row.text),
        "items": lambda: raymr.from_items(texts),
    }[name]()

    class Batches:
        def __init__(self):
            self.held = []

        def __call__(self, text):
            self.held.append(text)

        def flush(self):
            yield self.held
            self.held = []

    with raymr.connect(workers=4):
        batches = source.map(Batches).collect()
    assert [text for batch in batches for text in batch] == texts
    assert max(map(len, batches)) <= 200 / 8 + 1


def test_a_small_job_does_not_import_ray():
    code = """
import sys, raymr
data = raymr.from_items(["a b"]).map(str.split)
print(data.count(), data.stats.engine, "ray" in sys.modules)
"""
    assert python(code).stdout == "2 inline False\n"
