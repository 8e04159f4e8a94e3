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
