import random

from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.sweep import reference
from tests.graphs import SETTINGS, random_graph, text_of


@settings(max_examples=40)
@given(st.integers(), st.booleans(), st.sampled_from([0, 0.3, 0.9, 1]), SETTINGS)
def test_against_plain_python(save, seed, undirected, mutual_share, chosen):
    edges = random_graph(seed)
    edges += [(b, a) for a, b in edges[: round(mutual_share * len(edges))]]
    with raymr.connect(**chosen):
        result = raymr.clustering(save(text_of(edges)), undirected=undirected)
        assert result.collect() == reference.clustering(edges, undirected)
    assert result.stats.retries == 0


def test_an_edge_between_neighbours_counts_once_for_each_direction():
    edges = [(0, 1), (2, 0), (0, 3), (1, 2), (2, 1), (2, 3)]
    assert dict(raymr.clustering(edges)) == {0: 3 / 6, 1: 1 / 2, 2: 2 / 6, 3: 1 / 2}
    assert dict(raymr.clustering(edges, undirected=True)) == {0: 2 / 3, 1: 1, 2: 2 / 3, 3: 1}


def test_many_panels(engine, save):
    rng = random.Random(0)
    edges = [(f"n{rng.randrange(40)}", f"n{rng.randrange(40)}") for _ in range(600)]
    with raymr.connect(memory="8KB"):
        result = raymr.clustering(save(text_of(edges)))
        assert result.collect() == reference.clustering(edges)
    stats = result.stats
    assert max(stage.tasks for stage in stats.stages if stage.action == "build panels") > 1
