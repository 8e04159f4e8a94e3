import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from tests.graphs import SETTINGS, check, check_with_many_panels, random_graph

MODES = [
    {},
    {"undirected": True, "pairs": "friends"},
    {"pairs": "strangers", "min": 2},
    {"sizes": True, "max_degree": 4},
    {"recommend": 2},
    {"recommend": 1, "undirected": True, "max_degree": 9, "min": 2},
]


@pytest.mark.parametrize("options", MODES)
@settings(max_examples=15)
@given(seed=st.integers(), chosen=SETTINGS)
def test_every_mode_against_brute_force(save, options, seed, chosen):
    with raymr.connect(**chosen):
        check(save, "friends", options, random_graph(seed))


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize("options", MODES[1::2])
def test_many_panels(save, monkeypatch, options, banded):
    check_with_many_panels(save, monkeypatch, "friends", options, banded)


def test_one_way_lists_get_a_hint(cli, save):
    assert "--undirected" in cli("friends", save("a b\nc b\n"))[2]
    assert "--undirected" not in cli("friends", save("a b\nb a\n"))[2]


def test_a_comma_inside_a_list_is_quoted(cli, save):
    lines = 'a,"Wu, M"\nb,"Wu, M"\na,"x\ty"\nb,"x\ty"\na,z\nb,z\n'
    assert cli("friends", save(lines))[1] == 'a\tb\t"Wu, M","x\ty",z\n'
