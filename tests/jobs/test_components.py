import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

import raymr
from raymr.columns.batch import Batch
from raymr.graph import forests
from raymr.sweep import reference
from tests.graphs import SETTINGS, random_graph, text_of


@given(st.integers(), st.booleans(), SETTINGS)
def test_against_plain_python(save, monkeypatch, seed, sizes, chosen):
    monkeypatch.setattr("raymr.graph.forests.FIRST_EDGES", 1)
    edges = random_graph(seed, size=25)
    with raymr.connect(**chosen):
        result = raymr.components(save(text_of(edges)), sizes=sizes)
        assert result.collect() == reference.components(edges, sizes)
    assert result.stats.retries == 0


def test_many_ranges_against_scipy(engine):
    ends = np.random.default_rng(0).integers(3000, size=(2, 1800))
    graph = sparse.coo_array((np.ones(1800), ends), (3000, 3000))
    labels = csgraph.connected_components(graph, directed=False)[1]
    wanted = [(node, np.argmax(labels == labels[node])) for node in np.unique(ends)]
    with raymr.connect(memory="32KB"):
        assert raymr.components(ends.T.tolist()).collect() == wanted


@pytest.mark.parametrize("order", [np.arange(8000), np.random.default_rng(0).permutation(8000)])
def test_a_long_path_takes_few_stages(order):
    with raymr.connect(memory="64KB"):
        result = raymr.components(pa.table([order[1:], order[:-1]], ["a", "b"]), sizes=True)
        assert result.collect() == [(0, 8000)]
    assert len(result.stats.stages) < 50


@pytest.mark.parametrize(
    ("graph", "options"),
    [
        ("1 2\n3\n4 4\n", {"layout": "lists"}),
        ("1: 2\n3:\n4: 4\n", {}),
        ("1,2\n3,?\n,4\n?,?\n", {"missing": "?"}),
        ("%%MatrixMarket matrix coordinate pattern general\n4 4 3\n1 2\n3 3\n4 4\n", {}),
        ({1: [2], 3: [], 4: [4]}, {}),
        (pa.table({"who": [1, 3, 4], "whom": [[2], [], None]}), {}),
    ],
)
def test_a_name_without_an_edge_is_a_node(save, graph, options):
    graph, name = (save(graph), str) if isinstance(graph, str) else (graph, int)
    nodes, firsts = [*map(name, "1234")], map(name, "1134")
    assert raymr.components(graph, **options).collect() == list(zip(nodes, firsts, strict=True))
    assert raymr.pagerank(graph, rounds=0, **options).collect() == [(n, 0.25) for n in nodes]
    assert raymr.distances(graph, source=3, **options).collect() == [(name(3), 0)]
    assert raymr.clustering(graph, **options).collect() == [(n, 0) for n in nodes]
    assert raymr.communities(graph, rounds=2, **options).collect() == [(n, n) for n in nodes]


def lowest(edges):
    groups = {}
    for a, b in edges:
        joined = groups.get(a, {a}) | groups.get(b, {b})
        groups |= dict.fromkeys(joined, joined)
    return {node: min(group) for node, group in groups.items()}


@given(st.integers(0, 1000), st.sampled_from([1, 1000]), st.sampled_from([600, 2000, 10**9]))
def test_forests_join_the_same_nodes_as_their_edges(monkeypatch, seed, spread, memory):
    monkeypatch.setattr(forests, "memory", lambda: memory)
    monkeypatch.setattr(forests, "FIRST_EDGES", 1)
    row, col = np.random.default_rng(seed).integers(30, size=(2, 20), dtype=np.int32) * spread
    edges = Batch(row=row, col=col)
    found = [
        forest.records() for forest in forests.find_forests(30 * spread, [edges[:7], edges[7:]])
    ]
    assert lowest(edge for forest in found for edge in forest) == lowest(edges.records())
    assert all(dict(forest) == lowest(forest) for forest in found)
    assert len(found) == 1 or memory < 10**9
