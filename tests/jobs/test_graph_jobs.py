import random
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.sparse import bands
from raymr.sweep import reference
from tests.graphs import SETTINGS, random_graph, text_of

MODES = [
    *(
        ("triangles", {"undirected": u, "per_node": p})
        for u in (False, True)
        for p in (False, True)
    ),
    ("grandparents", {}),
    ("grandparents", {"via": True}),
    ("friends", {}),
    ("friends", {"undirected": True, "pairs": "friends"}),
    ("friends", {"pairs": "strangers", "min": 2}),
    ("friends", {"sizes": True, "max_degree": 4}),
    ("friends", {"recommend": 2}),
    ("friends", {"recommend": 1, "undirected": True, "max_degree": 9, "min": 2}),
]


def check(save, job, options, edges):
    result = getattr(raymr, job)(save(text_of(edges)), **options)
    wanted = getattr(reference, job)(edges, **options)
    assert result.collect() == wanted
    assert result.stats.retries == 0
    assert result.count() == len(wanted)
    result.write("out.tsv", overwrite=True)
    lines = ["\t".join(",".join(f) if isinstance(f, list) else str(f) for f in r) for r in wanted]
    assert sorted(Path("out.tsv").read_text().splitlines()) == sorted(lines)
    return result


@pytest.mark.parametrize(("job", "options"), MODES)
@settings(max_examples=15)
@given(seed=st.integers(), chosen=SETTINGS)
def test_every_mode_against_brute_force(save, job, options, seed, chosen):
    with raymr.connect(**chosen):
        check(save, job, options, random_graph(seed))


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize(("job", "options"), MODES[3::2])
def test_many_panels_on_ray(on_ray, save, monkeypatch, job, options, banded):
    monkeypatch.setattr(bands, "MAX_WORK_PER_CELL", 1000 * banded)
    monkeypatch.setattr(bands, "BYTES_PER_COPY", 8)
    rng = random.Random(0)
    edges = [(f"n{rng.randrange(60)}", str(rng.randrange(60))) for _ in range(300)]
    edges += [(b, f"n{rng.randrange(60)}") for _, b in edges] + [("n1", "n2"), ("1", "2")]
    with raymr.connect(memory="4KB"):
        stats = check(save, job, options, edges).stats
    tasks = {stage.name: stage.tasks for stage in stats.stages}
    if banded and job != "triangles":
        assert tasks["build bands"] > 1
        assert "build panels" not in tasks
    else:
        assert tasks["build panels"] > 1


def test_triangles_through_a_hub_too_large_to_scan():
    rng, nodes = random.Random(0), range(1, 80_000)
    others = {(rng.choice(nodes[:3000]), rng.choice(nodes)) for _ in range(6000)}
    edges = [(0, n) for n in nodes if n % 9] + [(n, 0) for n in nodes[:3000]] + [*others]
    targets = defaultdict(set)
    for x, y in edges:
        targets[str(x)] |= {str(y)} - {str(x)}
    wanted = [(x, y, z) for x in [*targets] for y in targets[x] for z in targets[x] & targets[y]]
    assert sorted(raymr.triangles(edges).collect()) == sorted(wanted)
    assert raymr.triangles(edges).count() == len(wanted) > 5000
    assert dict(raymr.triangles(edges, per_node=True).collect()) == Counter(chain(*wanted))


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


def test_one_way_lists_get_a_hint(cli, save):
    assert "--undirected" in cli("friends", save("a b\nc b\n"))[2]
    assert "--undirected" not in cli("friends", save("a b\nb a\n"))[2]


def test_a_comma_inside_a_list_is_quoted(cli, save):
    lines = 'a,"Wu, M"\nb,"Wu, M"\na,"x\ty"\nb,"x\ty"\na,z\nb,z\n'
    assert cli("friends", save(lines))[1] == 'a\tb\t"Wu, M","x\ty",z\n'


@pytest.mark.parametrize(
    "graph",
    [
        [(1, 2), (2.0, 3), (3, None)],
        {1: [2], 2: {3}},
        pa.table({"parent": [2, 3], "child": [1, 2]}),
        pa.table({"who": ["1", "2"], "whom": [["2"], ["3"]]}),
        pd.DataFrame({"a": [1, 2, 3], "b": [2, 3, None]}, index=[7, 8, 5]),
    ],
)
def test_graphs_in_memory(engine, graph):
    assert raymr.grandparents(graph).collect() == [("1", "3")]
