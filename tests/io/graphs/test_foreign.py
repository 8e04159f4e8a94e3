import random

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import raymr


def metis(nodes):
    neighbours = [set() for _ in range(nodes)]
    for a, b in (random.Random(n).sample(range(nodes), 2) for n in range(3 * nodes)):
        neighbours[a].add(b + 1), neighbours[b].add(a + 1)
    lines = (" ".join(map(str, sorted(adjacent))) for adjacent in neighbours)
    return f"% a comment\n{nodes} {sum(map(len, neighbours)) // 2}\n" + "\n".join(lines) + "\n"


def matrix(nodes, separator):
    cells = np.random.default_rng(0).integers(5, size=(nodes, nodes)) * (
        1 - np.eye(nodes, dtype=int)
    )
    return "\n".join(separator.join(map(str, row)) for row in cells)


FOREIGN = {
    "Pajek": "% by hand\n*Vertices 3\n*Arcs\n1 2\n2 3\n",
    "DIMACS": "c a graph\nc\np sp 3 2\na 1 2 7\na 2 3 1\n",
    "GML": 'Creator "x"\ngraph\n[\n node [ id 1 ]\n]\n',
    "GraphML": '<?xml version="1.0"?>\n<graphml>\n',
    "DOT": "digraph g {\na -> b;\n}\n",
    "JSON": '{"source": 1, "target": 2}\n',
    "in JSON": "[\n  [1, 2],\n  [2, 3]\n]",
    "METIS": metis(8),
    "the METIS": metis(30_000),
    "METIS format": "3 2 1\n2 9\n1 9 3 4\n2 4\n",
    "be in JSON": '["a","b"]\n["b","c"]\n',
    "to be in JSON": "{1: [2, 3],\n2: [3]}",
    "the DOT": "/* x */\ngraph {\na -- b;\n}\n",
    "multiline": "# by NetworkX\n1 2\n2 {}\n3 {}\n2 1\n3 {}\n",
    "be an adjacency": "4\n" + matrix(4, " "),
    "to be an adjacency": '"V1" "V2" "V3"\n"1" 0 1 1\n"2" 1 0 1\n"3" 1 1 0\n',
    "adjacency": matrix(5, ","),
    "an adjacency": matrix(600, " "),
    "adjacency matrix": "A,B,C\n1,1,0\n0,0,1\n1,0,0\n",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_other_formats_are_refused_by_name(save, name):
    with pytest.raises(raymr.InputError, match=f"{name}.*layout="):
        raymr.triangles(save(FOREIGN[name])).count()


def edges(input, **options):
    return sorted(f"{a}>{b}" for a, b in raymr.read_edges(input, **options))


@pytest.mark.parametrize(
    ("text", "options", "found"),
    [
        ("3 3\n2 3\n1 3\n1 2\n", {"layout": "edges"}, ["1>2", "1>3", "2>3", "3>3"]),
        ("1 2 5\n2 3 1\n3 1 4\n", {}, ["1>2", "2>3", "3>1"]),
        ("c d\np q\n", {}, ["c>d", "p>q"]),
        ("id,parent\n1,\n2,1.0\n3,2.0\n", {}, ["2>1", "3>2"]),
        ("id,parent\n1,NaN\n2,1.0\n3,NA\n", {"missing": "NA"}, ["2>1"]),
        ("3:2.0,5.0\n2:1.0\n", {}, ["2>1", "3>2", "3>5"]),
        ("1.0 2.0\n2.5 1.0\n", {}, ["1.0>2.0", "2.5>1.0"]),
    ],
)
def test_what_only_looks_like_them(save, text, options, found):
    assert edges(save(text), **options) == found


@pytest.mark.parametrize(
    "graph", [{(1, 2): {}, (1, 3): {"w": 1}}, {1: {2: {}, 3: {}}}, {1: np.array([2, 3])}]
)
def test_mappings(graph):
    assert edges(graph) == ["1>2", "1>3"]


@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, pd.DataFrame, sparse.csr_array])
def test_an_adjacency_matrix_in_memory(kind):
    with pytest.raises(raymr.InputError, match="adjacency"):
        edges(kind(1 - np.eye(4)))


def test_addresses_are_names_though_they_look_like_numbers(save):
    edges = raymr.read_edges(save("10.0.0.1 10.0.0.2\n10.0.0.2 10.0.0.3\n"))
    assert sorted(edges) == [("10.0.0.1", "10.0.0.2"), ("10.0.0.2", "10.0.0.3")]
