import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve

import raymr
from raymr.sweep import reference
from tests.graphs import SETTINGS, random_graph, text_of, with_weights

OPTIONS = [{"rounds": 0}, {"rounds": 3, "damping": 1}, {"damping": 0}, {"tolerance": 0.01}]


@settings(max_examples=30)
@given(st.integers(), st.sampled_from(OPTIONS), st.booleans(), SETTINGS)
def test_against_plain_python(save, seed, options, undirected, chosen):
    edges = random_graph(seed)
    wanted = reference.pagerank(edges, undirected=undirected, **options)
    with raymr.connect(**chosen):
        result = raymr.pagerank(save(text_of(edges)), undirected=undirected, **options)
        assert result.collect() == [(node, pytest.approx(rank, 1e-12)) for node, rank in wanted]
    assert result.stats.retries == 0


@settings(max_examples=40)
@given(st.integers(), st.booleans(), st.booleans(), st.integers(0, 3), SETTINGS)
def test_weights_and_jumps_against_plain_python(save, seed, weighted, undirected, named, chosen):
    assume(edges := random_graph(seed))
    jumps = {edge[1]: share for share, edge in enumerate(edges[:named], 1)}
    options = {"rounds": 4, "undirected": undirected, "personalize": jumps or None}
    edges = with_weights(edges, seed) if weighted else edges
    wanted = reference.pagerank(edges, **options)
    with raymr.connect(**chosen):
        result = raymr.pagerank(save(text_of(edges)), weight=3 if weighted else None, **options)
        assert result.collect() == [(node, pytest.approx(rank, 1e-12)) for node, rank in wanted]
    assert result.stats.retries == 0


@pytest.mark.parametrize("personalize", ["1, 3", [1, 3], {"1": 2, 3: 2.0, 4: 0}])
def test_jumps_lead_to_the_nodes_named(personalize):
    ranks = raymr.pagerank([(1, 3), (4, 1)], personalize=personalize, damping=0)
    assert ranks.collect() == [(1, 0.5), (3, 0.5), (4, 0)]


@pytest.mark.parametrize("edges", [[], [(1, 3)], [("a", 1)]])
@pytest.mark.parametrize(
    "personalize", ["2", "1,", [], {1: -1}, {1: 0}, {1: "much"}, pd.Series({1: 1})]
)
def test_jumps_that_lead_nowhere_are_refused(edges, personalize):
    with pytest.raises(raymr.InputError, match="personalize="):
        raymr.pagerank(edges, personalize=personalize).collect()


def test_many_ranges_settle_on_scipys_solution(engine, monkeypatch):
    monkeypatch.setattr("raymr.jobs.pagerank.WINDOW", 64)
    ends = np.random.default_rng(0).integers(400, size=(2, 1500))
    names, ends = np.unique(ends[:, ends[0] != ends[1]], return_inverse=True)
    links = (sparse.csr_array((np.ones(ends.shape[1]), ends), (len(names),) * 2) > 0) * 1.0
    steps = links.T / np.maximum(links.sum(axis=1), 1)
    wanted = spsolve((sparse.eye_array(len(names)) - 0.5 * steps).tocsc(), np.ones(len(names)))
    with raymr.connect(memory="12KB"):
        result = raymr.pagerank(names[ends].T.tolist(), damping=0.5)
        assert [rank for _, rank in result] == pytest.approx(wanted / wanted.sum(), abs=1e-9)
    assert result.stats.stages[-1].tasks > 4


def test_each_round_holds_as_much_as_the_first(monkeypatch):
    held, run = [], raymr.engine.shuffle.coordinator.ShuffleCoordinator.stream

    def counting(self, name, *others):
        if name.startswith("round"):
            held.append(sum(stored.ref is not None for stored in self.scheduler.made))
        return run(self, name, *others)

    monkeypatch.setattr(raymr.engine.shuffle.coordinator.ShuffleCoordinator, "stream", counting)
    with raymr.connect(memory="1KB"):
        raymr.pagerank([(n, n * 7 % 400) for n in range(400)], rounds=5).count()
    assert held == [held[0]] * 5


def test_a_tolerance_that_floats_cannot_meet_still_ends():
    assert raymr.pagerank(random_graph(3), damping=0.01, tolerance=1e-300).count()


def test_the_top_breaks_ties_in_key_order():
    top = raymr.pagerank([("x", 10), ("x", 9), ("x", "a")], top=3)
    assert [node for node, _ in top] == ["9", "10", "a"]


def test_ranks_that_differ_only_by_rounding_are_tied():
    rng, edges = np.random.default_rng(0), np.random.default_rng(1).integers(12, size=(50, 2))
    copies = np.concatenate([names[edges] for names in rng.permutation(96).reshape(8, 12)])
    best = [int(node) for node, _ in raymr.pagerank(copies.tolist(), top=8)]
    assert best == sorted(best)


@pytest.mark.parametrize("options", [{"damping": 1}, {"damping": -0.1}, {"tolerance": 0}])
def test_options_that_may_never_settle_are_refused(options):
    with pytest.raises(raymr.InputError, match="damping"):
        raymr.pagerank([], **options)
