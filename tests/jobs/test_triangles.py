import random
from collections import Counter, defaultdict
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from tests.graphs import SETTINGS, check, check_with_many_panels, random_graph

MODES = [{"undirected": u, "per_node": p} for u in (False, True) for p in (False, True)]


@pytest.mark.parametrize("options", MODES)
@settings(max_examples=15)
@given(seed=st.integers(), chosen=SETTINGS)
def test_every_mode_against_brute_force(save, options, seed, chosen):
    with raymr.connect(**chosen):
        check(save, "triangles", options, random_graph(seed))


@pytest.mark.parametrize("banded", [False])
@pytest.mark.parametrize("options", MODES[3:])
def test_many_panels_on_ray(on_ray, save, monkeypatch, options, banded):
    check_with_many_panels(save, monkeypatch, "triangles", options, banded)


def test_triangles_through_a_hub_too_large_to_scan():
    rng, nodes = random.Random(0), range(1, 80_000)
    others = {(rng.choice(nodes[:3000]), rng.choice(nodes)) for _ in range(6000)}
    edges = [(0, n) for n in nodes if n % 9] + [(n, 0) for n in nodes[:3000]] + [*others]
    targets = defaultdict(set)
    for x, y in edges:
        targets[x] |= {y} - {x}
    wanted = [(x, y, z) for x in [*targets] for y in targets[x] for z in targets[x] & targets[y]]
    assert sorted(raymr.triangles(edges).collect()) == sorted(wanted)
    assert raymr.triangles(edges).count() == len(wanted) > 5000
    assert dict(raymr.triangles(edges, per_node=True).collect()) == Counter(chain(*wanted))


@pytest.mark.parametrize("undirected", [False, True])
def test_a_hub_whose_edges_fill_a_counter_of_16_bits(undirected):
    edges = [(n, 0) for n in range(1, 2**16 + 1)] + [(1, 2), (3, 4)]
    assert raymr.triangles(edges, undirected=undirected).count() == 2
