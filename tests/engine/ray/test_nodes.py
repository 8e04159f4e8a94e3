"""Where work runs, whom it keeps waiting, and what a node may lack, on a cluster of several."""

import os
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import raymr
from tests.engine.nodes import resize
from tests.support import files_limited_to, python, wait_until


@pytest.fixture(autouse=True)
def _inline_by_default():
    """Without an outer `connect`, each result here has to free its actors."""


def test_reducers_run_on_the_nodes_that_own_their_ranges(cluster, tmp_path):
    def where(table):
        import ray

        return {"k": table["k"][:1], "node": [ray.get_runtime_context().get_node_id()]}

    def meet(number):
        (tmp_path / str(os.getpid())).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        return pa.table({"k": np.random.default_rng(0).permutation(2_000_000)})

    resize(cluster, 2)
    with raymr.connect(engine="ray", partitions=4):
        tables = raymr.from_arrow({"n": [1, 2]}).map_batches(meet)
        nodes = [node for _, node in tables.reduce_batches(where, key="k")]
    assert nodes[0] == nodes[1] != nodes[2] == nodes[3]


def test_nodes_merge_their_maps_before_the_shuffle(cluster, monkeypatch):
    resize(cluster, 2)
    table = pa.table({"k": np.arange(400_000) % 1000, "v": np.arange(400_000)})
    monkeypatch.setattr("raymr.engine.shuffle.sizes.MIN_MERGING_WORKERS", 2)
    with raymr.connect(engine="ray"):
        lists = raymr.from_arrow(table).group_by("k").agg("v")
        assert sorted(lists) == [(k, list(range(k, 400_000, 1000))) for k in range(1000)]
    assert "merge each node's output" in [stage.action for stage in lists.stats.stages]


def test_idle_actors_keep_no_other_work_waiting(cluster, monkeypatch, tmp_path):
    import ray

    class Closing:
        def __call__(self, item):
            yield item

        def close(self):
            (tmp_path / f"closed {os.getpid()}").touch()

    monkeypatch.setattr("raymr.engine.ray.pool.IDLE_SECONDS", 0.5)
    resize(cluster, 1)
    with raymr.connect(engine="ray"):
        first = next(rows := iter(raymr.from_items(range(4)).map(Closing)))
        assert ray.get(ray.remote(lambda: "ran").remote(), timeout=60) == "ran"
        assert [first, *rows] == [0, 1, 2, 3]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_node_that_joins_gets_work(cluster, tmp_path):
    resize(cluster, 1)

    def meet(_):
        (tmp_path / f"actor {os.getpid()}").touch()
        wait_until(lambda: len(list(tmp_path.glob("actor *"))) == 2)
        yield os.getpid()

    with ThreadPoolExecutor() as threads:
        running = threads.submit(raymr.from_items(range(4)).map(meet).collect)
        wait_until(lambda: list(tmp_path.glob("actor *")))
        resize(cluster, 2)
        assert len(set(running.result())) == 2


def test_names_are_numbered_through_merged_maps(cluster, monkeypatch, save):
    resize(cluster, 2)
    edges = np.random.default_rng(0).integers(0, 30_000, (150_000, 2))
    pairs = raymr.grandparents(save("".join(f"n{a}\tn{b}\n" for a, b in edges)))
    with raymr.connect(engine="inline"):
        wanted = pairs.to_arrow()
    monkeypatch.setattr("raymr.engine.shuffle.sizes.MIN_MERGING_WORKERS", 2)
    with raymr.connect(engine="ray", split_size="200KB", partitions=4, memory="2MB"):
        assert pairs.to_arrow() == wanted
    assert [stage.action for stage in pairs.stats.stages[1:3]] == [
        "read",
        "merge each node's output",
    ]


def test_ray_knows_the_two_roles_by_name(cluster):
    def role():
        import ray

        return ray.get_runtime_context().get_task_name()

    resize(cluster, 1)
    with raymr.connect(engine="ray"):
        pairs = raymr.read_lines(__file__).apply(lambda _: (role(), None))
        assert pairs.reduce(lambda key, _: [(key, role())]).collect() == [("Mapper", "Reducer")]


def test_another_release_of_ray_gets_one_message(cluster):
    code = f"""
import sys, ray, raymr.cli.main
ray.__version__ = "2.0.0"
sys.exit(raymr.cli.main.run(["topk", {__file__!r}, "--address", {cluster.address!r}]))
"""
    done = python(code)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert "Ray: 2.0.0" in done.stderr
    assert "Install the cluster's Ray" in done.stderr


@pytest.mark.parametrize("name", ["out", "out.tsv"])
def test_a_full_disk_spoils_no_result(cluster, name):
    def fill(_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, 2**24))
        return ["x" * 999] * 20_000

    resize(cluster, 1)
    raymr.from_items(["earlier"]).write(name)
    with (
        files_limited_to(2**24),
        pytest.raises(raymr.RunError, match=f"Cannot write {name}.*space"),
    ):
        raymr.from_items([1]).map(fill).write(name, overwrite=True)
    file = Path("out/part-00000" if name == "out" else name)
    assert file.read_text() == "earlier\n"
    assert os.listdir() == [name]
