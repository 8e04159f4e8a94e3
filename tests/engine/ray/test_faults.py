"""Faults at exact points, on a cluster of several nodes."""

import gc
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import raymr
from raymr.engine.process import this_process
from raymr.engine.scheduling import scheduler
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from tests.engine.nodes import resize
from tests.support import first_time, is_alive, wait_until

SETTINGS = {"engine": "ray", "workers": 2, "partitions": 4}
ITEMS, KEYS = 8, 4000


@pytest.fixture(autouse=True)
def _inline_by_default():
    """Without an outer `connect`, each result here has to free its actors."""


def reach(folder, point, phase, fault):
    """The first task to come to the point of this phase suffers the fault."""
    import ray

    if point == phase and first_time(folder / "reached"):
        node = ray.get_runtime_context().get_node_id()
        (folder / "note").write_text(f"{os.getpid()} {node}")
        (folder / "note").rename(folder / "victim")
        if fault == "node removed":
            time.sleep(600)
        os.kill(os.getpid(), signal.SIGKILL if fault == "killed" else signal.SIGSTOP)


def under_fault(cluster, folder, monkeypatch, fault, write, sign="crashed"):
    """The run's statistics, and the process and node that suffered."""
    if fault == "frozen":
        monkeypatch.setattr(scheduler, "STRAGGLER_SECONDS", 3)

    def run():
        with raymr.connect(**SETTINGS):
            return write()

    with ThreadPoolExecutor() as threads:
        running = threads.submit(run)
        wait_until(lambda: (folder / "victim").exists() or running.done())
        pid, node = (folder / "victim").read_text().split()
        if fault == "node removed":
            cluster.remove_node(next(n for n in cluster.worker_nodes if n.node_id == node), False)
        stats = running.result()
    statuses = [span.status for stage in stats.stages for span in stage.spans]
    assert not sign or ("overtaken" if fault == "frozen" else sign) in statuses
    return stats, pid, node


def job(folder, phase=None, fault=None):
    """Its shards are large enough to live on the node that made them."""

    class Total(int):
        def __str__(self):
            if self.key == KEYS - 1:  # the last of its part
                reach(folder, "write", phase, fault)
            return repr(int(self))

    def spread(item):
        import ray

        with open(folder / "mapped", "a") as log:
            print(item, ray.get_runtime_context().get_node_id(), file=log)
        for key in range(KEYS):
            raymr.counter("pairs").add()
            yield key, f"{item}{key}" * 20
        if item == ITEMS - 1:
            reach(folder, "map", phase, fault)

    def total(key, values):
        raymr.counter("keys").add()
        if key == KEYS // 2:
            reach(folder, "reduce", phase, fault)
        result = Total(sum(map(int, values)))
        result.key = key
        yield key, result

    return raymr.from_items(range(ITEMS)).map(spread).reduce(total)


def contents(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def clean_run(cluster, tmp_path_factory):
    resize(cluster, 2)
    folder = tmp_path_factory.mktemp("clean")
    with raymr.connect(**SETTINGS):
        job(folder).write(folder / "out")
    return contents(folder / "out")


def assert_nothing_is_left():
    import ray

    wait_until(lambda: ray.available_resources().get("CPU") == ray.cluster_resources().get("CPU"))
    counts = ray._private.worker.global_worker.core_worker.get_all_reference_counts
    wait_until(lambda: gc.collect() is not None and not counts(), 20)
    assert not list(Path().glob(".*staging*"))


@pytest.mark.parametrize("phase", ["map", "reduce", "write"])
@pytest.mark.parametrize("fault", ["killed", "frozen", "node removed"])
def test_a_fault_changes_nothing(cluster, clean_run, tmp_path, monkeypatch, phase, fault):
    resize(cluster, 2)
    write = partial(job(tmp_path, phase, fault).write, "out")
    stats, pid, node = under_fault(cluster, tmp_path, monkeypatch, fault, write)
    assert contents("out") == clean_run
    assert stats.counters == {"pairs": ITEMS * KEYS, "keys": KEYS}
    statuses = [span.status for stage in stats.stages for span in stage.spans]
    if fault == "node removed":
        mapped = [line.split() for line in (tmp_path / "mapped").read_text().splitlines()]
        survived = [item for item, where in mapped if where != node]
        assert len(survived) == len(set(survived))
    else:
        # On a busy machine, a healthy task may be raced as well as the frozen one.
        assert stats.retries == (statuses.count("overtaken") if fault == "frozen" else 1)
        assert "remade" not in statuses
    wait_until(lambda: not (psutil.pid_exists(int(pid)) and is_alive(psutil.Process(int(pid)))))
    assert_nothing_is_left()


@pytest.mark.parametrize(
    ("mode", "phase", "fault"),
    [("append", "write", "killed"), ("replace_partitions", "reduce", "node removed")],
)
def test_a_fault_changes_no_update(cluster, tmp_path, monkeypatch, mode, phase, fault):
    """The replacement reads its own target, which has to outlast the redone tasks."""

    def update(name, phase=None):
        def doubled(table):
            reach(tmp_path, "write", phase, fault)
            return table.set_column(1, "n", pc.multiply(table["n"], 2))

        def passed_on(key, rows):
            if key == KEYS // 2:
                reach(tmp_path, "reduce", phase, fault)
            return list(rows)

        rows = raymr.read_table(name).reduce(passed_on, key="id").map_batches(doubled)
        return rows.write(name, mode=mode)

    resize(cluster, 2)
    ids = np.arange(KEYS)
    table = raymr.from_arrow({"id": ids, "n": ids, "text": ["x" * 200] * KEYS, "day": ids % 2})
    with raymr.connect(**SETTINGS):
        for name in ("clean", "out"):
            table.write(name, format="csv", partition_by="day")
        update("clean")
    under_fault(cluster, tmp_path, monkeypatch, fault, partial(update, "out", phase))
    assert contents("out") == contents("clean")
    with raymr.connect(engine="inline"):
        assert raymr.read_table("out").count() == KEYS * (2 if mode == "append" else 1)


@pytest.mark.parametrize("fault", ["killed", "node removed"])
def test_a_fault_changes_no_list_of_failed_calls(cluster, tmp_path, monkeypatch, fault):
    def spread(item):
        yield from ((key, "x" * 100) for key in range(KEYS))
        if item % 2:
            raise ValueError(item)

    def counted(key, values):
        if key == KEYS // 2:
            reach(tmp_path, "reduce", "reduce", fault)
        yield key, len(list(values))

    resize(cluster, 2)
    pairs = raymr.from_items(range(ITEMS)).map(spread, max_errors=ITEMS // 2, errors="failed.jsonl")
    write = partial(pairs.reduce(counted).write, "out")
    stats, _, _ = under_fault(cluster, tmp_path, monkeypatch, fault, write)
    assert stats.counters == {"failed calls passed over": ITEMS // 2}
    assert pl.read_ndjson("failed.jsonl")["record"].to_list() == ["1", "3", "5", "7"]
    with raymr.connect(engine="inline"):
        assert sorted(raymr.read_table("out")) == [(key, ITEMS // 2) for key in range(KEYS)]


def salted(folder, phase):
    """Each row gets a random key, so a map that is run again routes its rows elsewhere."""

    def spread(item):
        return [(random.randrange(1000), f"{item * 20_000 + n:020}") for n in range(20_000)]

    def listed(key, values):
        if key % 250 == 249 and not first_time(folder / f"seen {key // 500}"):
            reach(folder, "reduce", phase, "node removed")
        yield from values

    return raymr.from_items(range(ITEMS)).map(spread).reduce(listed)


def test_a_random_key_loses_no_row_with_its_node(cluster, tmp_path, monkeypatch):
    resize(cluster, 2)
    data = salted(tmp_path, "reduce")
    under_fault(cluster, tmp_path, monkeypatch, "node removed", partial(data.write, "out"), None)
    with raymr.connect(engine="inline"):
        assert sorted(map(int, raymr.read_lines("out"))) == list(range(ITEMS * 20_000))


def with_sets(item):
    """It is correct, though each process goes through a set, and pickles it, in its own order."""
    words = {f"{item} {n:040}" for n in range(20_000)}
    return [(len(word) + int(word[-2:]), {word, "a", "b"}) for word in words]


@pytest.mark.parametrize("is_random", [False, True])
def test_a_loss_after_rows_have_reached_the_user(cluster, tmp_path, is_random):
    def count(key, values):
        yield key, sum(1 for _ in values), "x" * 10_000

    resize(cluster, 1)
    data = (
        salted(tmp_path, None)
        if is_random
        else raymr.from_items(range(4)).map(with_sets).reduce(count)
    )
    with raymr.connect(engine="ray", workers=1, partitions=4):
        found = [next(rows := iter(data))]
        resize(cluster, 0)
        resize(cluster, 1)
        with pytest.raises(raymr.RunError, match="deterministic") if is_random else nullcontext():
            found += rows
    assert is_random or sorted(row[:2] for row in found) == [(key, 800) for key in range(42, 142)]


def table_job(folder, kind, phase=None, fault=None):
    """A join or a group, with points before and after its shuffle at which a fault may strike."""

    def reaching(point):
        def step(table):
            reach(folder, point, phase, fault)
            return table

        return step

    rows = np.arange(1_600_000)  # enough for a lost node to hold the only copy of some shards
    left = raymr.from_arrow(pa.table({"k": rows * 7919 % 1_200_000, "v": rows}))
    left = left.map_batches(reaching("map")).with_columns(x=pl.col("v") / 7)
    right = raymr.from_arrow(pa.table({"k": rows[::3], "w": rows[::3]}))
    if kind == "join":
        return left.join(right, on="k", how="outer").map_batches(reaching("reduce"))
    return left.group_by("k").agg(pl.col("x").sum(), pl.len()).map_batches(reaching("reduce"))


@pytest.mark.parametrize(
    ("kind", "phase", "fault"),
    [("group", "map", "killed"), ("group", "reduce", "frozen"), ("join", "reduce", "node removed")],
)
def test_a_fault_changes_no_table(cluster, tmp_path, monkeypatch, kind, phase, fault):
    resize(cluster, 2)
    with raymr.connect(**SETTINGS):
        table_job(tmp_path, kind).write("clean", format="parquet")
    data = table_job(tmp_path, kind, phase, fault)
    stats, _, _ = under_fault(
        cluster, tmp_path, monkeypatch, fault, partial(data.write, "out", format="parquet")
    )
    assert contents("out") == contents("clean")
    statuses = [span.status for stage in stats.stages for span in stage.spans]
    assert fault == "node removed" or "remade" not in statuses
    del data
    assert_nothing_is_left()


def named_graph():
    edges = np.random.default_rng(0).integers(0, 30_000, (150_000, 2))
    Path("edges").write_text("".join(f"person-{a}\tperson-{b}\n" for a, b in edges))
    return raymr.triangles("edges")


def ranks():
    named_graph()
    return raymr.pagerank("edges", rounds=6)


def cache_loop():
    data = raymr.from_items(range(4)).map(lambda i: ((n, f"{i}{n:0200}") for n in range(5000)))
    for _ in range(2):
        data = data.reduce(lambda key, values: [(key + 1, max(values))]).cache()
    return data


def programs():
    Path("lines").write_text("".join(f"{n % 999:0100}\n" for n in range(20_000)))
    return raymr.stream("lines", mapper="cat", reducer="uniq -c", reducers=3)


@pytest.mark.parametrize("make", [named_graph, cache_loop, programs])
def test_a_node_lost_before_every_stage_changes_nothing(cluster, monkeypatch, make):
    stream, lost = ShuffleCoordinator.stream, []

    def after_a_loss(self, name, tasks, ahead):
        makers = [
            stored.holders[0] for stored in self.scheduler.made if stored.ref and stored.holders
        ]
        if victim := next((n for n in cluster.worker_nodes if n.node_id in makers), None):
            cluster.remove_node(victim, allow_graceful=False)
            lost.append(name)
            resize(cluster, 2)
        return stream(self, name, tasks, ahead)

    resize(cluster, 2)
    with raymr.connect(**SETTINGS):
        make().write("clean")
    monkeypatch.setattr(ShuffleCoordinator, "stream", after_a_loss)
    with raymr.connect(**SETTINGS):
        stats = make().write("out")
    assert lost
    assert stats.retries
    assert contents("out") == contents("clean")


def test_a_lost_map_is_redone_once_for_all_its_readers(cluster, tmp_path, monkeypatch):
    stream, lost = ShuffleCoordinator.stream, set()

    def after_a_loss(self, name, tasks, ahead):
        if shards := [shard.stored for task in tasks for shard in task.reads()]:
            (node,) = shards[0].holders
            lost.update(stored.task.name for stored in shards if stored.holders == (node,))
            cluster.remove_node(next(n for n in cluster.worker_nodes if n.node_id == node), False)
        return stream(self, name, tasks, ahead)

    for number in range(ITEMS):
        (tmp_path / f"{number}.txt").write_text(f"{number}\n")
    data = (
        raymr.read_lines(tmp_path / "*.txt")
        .map(lambda line: ((key, f"{line}{key}" * 20) for key in range(KEYS)))
        .reduce(lambda key, values: [len(list(values))])
    )
    resize(cluster, 2)
    monkeypatch.setattr(ShuffleCoordinator, "stream", after_a_loss)
    with raymr.connect(**SETTINGS, speculate=False):
        assert data.collect() == [ITEMS] * KEYS
    redone = [span.task for span in data.stats.stages[-1].spans if span.status == "remade"]
    assert lost
    assert sorted(redone) == sorted(lost)


def test_a_node_lost_in_a_late_round_has_each_round_redone_at_most_twice(cluster, monkeypatch):
    stream = ShuffleCoordinator.stream

    def with_a_loss(self, name, tasks, ahead):
        if name == "round 6":
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            resize(cluster, 2)
        return stream(self, name, tasks, ahead)

    resize(cluster, 2)
    with raymr.connect(**SETTINGS):
        tasks = sum(stage.tasks for stage in ranks().write("clean").stages)
        monkeypatch.setattr(ShuffleCoordinator, "stream", with_a_loss)
        assert 0 < ranks().write("out").retries <= 2 * tasks
    assert contents("out") == contents("clean")


def test_a_cache_that_died_with_its_nodes_is_made_again(cluster, tmp_path):
    resize(cluster, 1)
    with raymr.connect(engine="ray"):
        data = raymr.from_items([1]).map(lambda _: ((n, f"{n:0200}") for n in range(5000)))
        for _ in range(3):
            data = data.reduce(lambda key, values: [(key, next(values))]).cache()
        wanted = data.collect()
        resize(cluster, 0)
        resize(cluster, 1)
        assert data.collect() == wanted
        assert "remade" in [span.status for span in data.stats.stages[-1].spans]


def test_a_dead_nodes_idle_actors_cost_a_task_one_attempt(cluster, tmp_path):
    def meet(number):
        (tmp_path / str(os.getpid())).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == 6)
        yield number

    resize(cluster, 0)
    node = cluster.add_node(num_cpus=6, object_store_memory=10**8)
    with raymr.connect(engine="ray", workers=6):
        raymr.from_items(range(6)).map(meet).count()
        cluster.remove_node(node)
        resize(cluster, 1)
        data = raymr.from_items([1])
        assert data.collect() == [1]
        assert data.stats.retries == 1


def test_a_task_that_always_crashes_ends_the_run(cluster, save):
    resize(cluster, 1)
    data = raymr.read_lines(save("a\n", "poison.txt")).map(lambda _: os._exit(1))
    with pytest.raises(raymr.RunError, match=r"Gave up on poison\.txt after 4 attempts"):
        data.write("out")
    assert os.listdir() == ["poison.txt"]
    del data
    assert_nothing_is_left()


@pytest.mark.parametrize("end", ["terminated", "drained and killed early"])
def test_a_planned_end_of_a_node_does_not_count_against_a_task(cluster, tmp_path, monkeypatch, end):
    from ray._raylet import GcsClient
    from ray.core.generated.autoscaler_pb2 import DRAIN_NODE_REASON_PREEMPTION

    def stay_once(item):
        if first_time(tmp_path / "running"):
            time.sleep(600)
        return item

    monkeypatch.setattr(scheduler, "MAX_CRASHES", 1)
    resize(cluster, 1)
    (node,) = cluster.worker_nodes
    with ThreadPoolExecutor() as threads:
        running = threads.submit(raymr.from_items([7]).apply(stay_once).collect)
        wait_until((tmp_path / "running").exists)
        if end != "terminated":
            in_an_hour = int(1000 * (time.time() + 3600))
            gcs = GcsClient(address=cluster.address)
            gcs.drain_node(node.node_id, DRAIN_NODE_REASON_PREEMPTION, "spot", in_an_hour)
            wait_until(lambda: node.node_id in this_process.ray_link.pool.nodes._drained)
        cluster.remove_node(node, allow_graceful=end == "terminated")
        resize(cluster, 1)
        assert running.result() == [7]


def test_a_transfer_that_stands_still_ends_the_run_and_names_both_nodes(cluster, tmp_path):
    """A stopped node sends nothing, and Ray takes it to be alive for most of a minute."""

    def on_each_node(number):
        from raymr.engine.ray import transfers

        transfers.STALL_SECONDS, transfers.LOOK_SECONDS = 1, 0.2
        (tmp_path / f"map {number}").touch()
        wait_until(lambda: len(list(tmp_path.glob("map *"))) == 2)
        return 0, bytes(10**6)

    class Reducer:
        """It is built before its task fetches anything."""

        def __init__(self):
            import ray

            here = ray.get_runtime_context().get_node_id()
            os.kill(next(pid for node, pid in raylets.items() if node != here), signal.SIGSTOP)

        def __call__(self, key, values):
            yield key

    resize(cluster, 2)
    raylets = {n.node_id: n.all_processes["raylet"][0].process.pid for n in cluster.worker_nodes}
    try:
        with (
            raymr.connect(**SETTINGS, speculate=False),
            pytest.raises(raymr.RunError, match="made no progress for 1 s") as failure,
        ):
            raymr.from_items(range(2)).apply(on_each_node).reduce(Reducer).collect()
    finally:
        for pid in raylets.values():
            os.kill(pid, signal.SIGCONT)
    assert all(f"node {node[:8]}" in str(failure.value) for node in raylets)
