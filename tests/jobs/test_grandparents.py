import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from tests.graphs import SETTINGS, check, check_with_many_panels, random_graph

MODES = [{}, {"via": True}]


@pytest.mark.parametrize("options", MODES)
@settings(max_examples=15)
@given(seed=st.integers(), chosen=SETTINGS)
def test_every_mode_against_brute_force(save, options, seed, chosen):
    with raymr.connect(**chosen):
        check(save, "grandparents", options, random_graph(seed))


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize("options", MODES[1:])
def test_many_panels(save, monkeypatch, options, banded):
    check_with_many_panels(save, monkeypatch, "grandparents", options, banded)


def test_what_is_ignored_is_counted(save):
    result = raymr.grandparents(save("a,b\na,b\nb,b\nb,\nb,?\nb,c\n"), missing="?")
    assert result.collect() == [("a", "c")]
    assert result.stats.counters == {
        "repeated edges ignored": 1,
        "self-loops ignored": 1,
        "edges with an empty end ignored": 2,
    }


def test_a_hub_is_shared_out_in_bounded_tasks():
    edges = [edge for n in range(3000) for edge in [(f"c{n}", "hub"), ("hub", f"g{n}")]]
    result = raymr.grandparents(edges)
    assert result.count() == 9_000_000
    assert result.stats.stages[-1].tasks >= 8


@pytest.mark.parametrize(
    ("graph", "name"),
    [
        ([(1, 2), (2.0, 3), (3, None)], str),
        ({1: [2], 2: {3}}, int),
        (pa.table({"parent": [2, 3], "child": [1, 2]}), int),
        (pa.table({"who": ["1", "2"], "whom": [["2"], ["3"]]}), str),
        (pd.DataFrame({"a": [1, 2, 3], "b": [2, 3, None]}, index=[7, 8, 5]), str),
    ],
)
def test_graphs_in_memory(engine, graph, name):
    assert raymr.grandparents(graph).collect() == [(name(1), name(3))]
