import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

import raymr
from raymr.sweep import reference
from tests.graphs import SETTINGS, random_graph, text_of, with_weights


@settings(max_examples=60)
@given(st.integers(), st.booleans(), SETTINGS, st.sampled_from([100, 300, None]))
def test_against_plain_python(save, seed, undirected, chosen, memory):
    assume(edges := random_graph(seed, size=50))
    options = {"source": edges[0][seed % 2], "undirected": undirected}
    with raymr.connect(**chosen | {"memory": memory or chosen["memory"]}):
        result = raymr.distances(save(text_of(edges)), **options)
        assert result.collect() == reference.distances(edges, **options)
    assert result.stats.retries == 0


def test_a_wide_frontier_against_scipy(engine):
    ends = np.random.default_rng(0).integers(3000, size=(2, 9000))
    graph = sparse.csr_array((np.ones(9000), ends), (3000, 3000))
    hops = csgraph.shortest_path(graph, unweighted=True, indices=ends[0, 0])
    with raymr.connect(memory="64KB"):
        result = raymr.distances(ends.T.tolist(), source=ends[0, 0])
        assert result.collect() == [(n, h) for n, h in enumerate(hops) if h < np.inf]
    assert "spread" in [stage.action for stage in result.stats.stages]


@pytest.mark.parametrize("edges", [[], [(1, 3)], [("a", 0)]])
@pytest.mark.parametrize("source", ["2", "01", "", "-1", "zed", 10**30])
def test_an_unknown_source_is_an_error(edges, source):
    with pytest.raises(raymr.InputError, match=f"no node '{source}'"):
        raymr.distances(edges, source=source).count()


def test_a_long_path_through_many_panels_takes_one_walk():
    order = np.random.default_rng(0).permutation(5000)
    with raymr.connect(memory="64KB"):
        result = raymr.distances(pa.table([order[:-1], order[1:]], ["a", "b"]), source=order[0])
        assert dict(result) == {node: hops for hops, node in enumerate(order)}
    stages = [(stage.action, stage.tasks) for stage in result.stats.stages]
    assert dict(stages)["gather edges"] > 4
    assert stages.count(("walk", 1)) == 1
    assert result.stats.retries == 0


@settings(max_examples=60)
@given(st.integers(), st.booleans(), SETTINGS)
def test_least_weights_against_plain_python(save, seed, undirected, chosen):
    assume(edges := with_weights(random_graph(seed), seed))
    options = {"source": edges[0][seed % 2], "undirected": undirected}
    with raymr.connect(**chosen):
        result = raymr.distances(save(text_of(edges)), weight=3, **options)
        assert result.collect() == reference.distances(edges, **options)
    assert result.stats.retries == 0


@pytest.mark.parametrize("memory", ["64KB", "1GB"])
def test_least_weights_against_scipy(engine, memory):
    graph = sparse.random_array((2000, 2000), density=0.002, rng=0)
    table = pa.table({"km": graph.data, "from": graph.row, "to": graph.col})
    wanted = csgraph.dijkstra(graph, indices=graph.row[0])
    with raymr.connect(memory=memory):
        result = raymr.distances(table, source=graph.row[0], weight="km")
        assert result.collect() == [(n, km) for n, km in enumerate(wanted) if km < np.inf]


def test_weights_on_a_shuffled_grid_of_many_panels_take_one_stage():
    rng = np.random.default_rng(0)
    grid = rng.permutation(150**2).reshape(150, 150)
    ends = np.append(grid[:-1], grid[:, :-1]), np.append(grid[1:], grid[:, 1:])
    weights = rng.random(len(ends[0]))
    wanted = csgraph.dijkstra(sparse.csr_array((weights, ends), (150**2,) * 2), False, indices=0)
    with raymr.connect(memory="1500KB"):
        table = pa.table([*ends, weights], ["a", "b", "km"])
        result = raymr.distances(table, source=0, weight="km", undirected=True)
        assert result.collect() == list(enumerate(wanted))
    stages = [(stage.action, stage.tasks) for stage in result.stats.stages]
    assert dict(stages)["gather edges"] > 4
    assert [tasks for action, tasks in stages if action == "settle"] == [1]
