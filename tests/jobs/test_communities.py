from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from tests.graphs import SETTINGS, check, random_graph


@settings(max_examples=25)
@given(st.integers(), st.booleans(), st.integers(0, 4), SETTINGS)
def test_against_plain_python(save, seed, undirected, rounds, chosen):
    with raymr.connect(**chosen):
        check(save, "communities", {"undirected": undirected, "rounds": rounds}, random_graph(seed))


def test_each_clique_takes_its_first_name(on_ray):
    cliques = [range(first, first + 5) for first in range(0, 500, 5)]
    edges = [pair for clique in cliques for pair in combinations(clique, 2)]
    with raymr.connect(memory="64KB"):
        assert raymr.communities(edges).collect() == [(n, n - n % 5) for n in range(500)]


def test_an_edge_both_ways_counts_twice_unless_undirected():
    edges = [("x", "b"), ("b", "x"), ("x", "a")]
    assert dict(raymr.communities(edges, rounds=1))["x"] == "b"
    assert dict(raymr.communities(edges, rounds=1, undirected=True))["x"] == "a"


def test_labels_that_outgrow_the_memory_are_looked_up_by_page():
    """The two ends of an edge swap their labels in each round."""
    edges = [(n, n + 1) for n in range(0, 6000, 2)]
    with raymr.connect(memory="64KB"):
        assert raymr.communities(edges, rounds=2).collect() == [(n, n) for n in range(6000)]
