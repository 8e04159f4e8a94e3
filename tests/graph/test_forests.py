import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.graph import forests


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
    found = [own.records() for own in forests.forests(30 * spread, [edges[:7], edges[7:]])]
    assert lowest(edge for own in found for edge in own) == lowest(edges.records())
    assert all(dict(own) == lowest(own) for own in found)
    assert len(found) == 1 or memory < 10**9
