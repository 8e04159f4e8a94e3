"""Weights, from each kind of input."""

from decimal import Decimal

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr

ROWS = {"source": [1, 2, 1], "target": [2, 3, 3], "km": [0.5, 2, 4]}
WANTED = [0, 0.5, 2.5]


def least_weights(graph, weight="km", **options):
    return [km for _, km in raymr.distances(graph, source=1, weight=weight, **options)]


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        ("1 2 .5\n2 3 2\n1 3 4e0\n", 3),
        ("# roads\n1\t2\t0.5\t2020\n2\t3\t2\t2021\n1\t3\t4\t2022\n", "3"),
        ('\ufeffKm,From,To\r\n" 0.5",1,2\r\n2,2,3\r\n4,1,3\r\n', "km"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 .5\n2 3 2\n1 3 4\n", 3),
    ],
)
def test_from_text(save, text, weight):
    assert least_weights(save(text), weight) == WANTED


def test_from_tables_records_and_results():
    table = pa.table(ROWS)
    pq.write_table(table, "roads.parquet")
    raymr.from_arrow(table).write("result")
    decimals = table.set_column(2, "km", pa.array(map(Decimal, ROWS["km"])))
    for graph in (table, decimals, table.to_pylist(), "roads.parquet", "result"):
        assert least_weights(graph) == WANTED
    rows = list(zip(*ROWS.values(), strict=True))
    for graph in (rows, list(map(list, rows)), np.array(rows)):
        assert least_weights(graph, 3) == WANTED
    assert least_weights([(a, b, {"km": km}) for a, b, km in rows]) == WANTED


def test_an_undirected_graph_of_networkx_leads_both_ways():
    grid = nx.grid_2d_graph(3, 3)
    grid.add_edge((0, 0), (1, 1))
    grid.add_node((9, 9))
    nx.set_edge_attributes(grid, {edge: n for n, edge in enumerate(grid.edges)}, "km")
    for found, wanted in [
        (raymr.clustering(grid), nx.clustering(grid)),
        (
            raymr.pagerank(grid, weight="km"),
            nx.pagerank(grid, weight="km", tol=1e-10, max_iter=999),
        ),
        (
            raymr.distances(grid, source=(2, 2), weight="km"),
            nx.shortest_path_length(grid, (2, 2), weight="km"),
        ),
    ]:
        assert dict(found) == pytest.approx({str(n): v for n, v in wanted.items()}, abs=1e-7)
    assert raymr.triangles(grid).count() == 2


def test_files_whose_weights_change_places_are_refused(save):
    files = [save("src,dst,a,b\n1,2,3,4\n", "one"), save("src,dst,b,a\n2,3,5,6\n", "two")]
    assert least_weights(files, "a") == [0, 3, 9]
    with pytest.raises(raymr.InputError, match="weight by its name"):
        least_weights(files, 3)


def test_weights_too_small_to_divide_by_are_refused():
    with pytest.raises(raymr.InputError, match="Multiply the weights"):
        raymr.pagerank([(1, 2, 1e-320), (2, 1, 1)], weight=3).collect()


def test_weights_and_jumps_in_yaml(cli, save):
    save("a b 1\na c 3\n", "edges")
    job = "job: pagerank, input: edges, weight: 3, rounds: 1, damping: 1"
    config = save(f"jobs: [{{{job}, personalize: {{a: 2, b: 0}}}}]", "run.yaml")
    assert cli("run", config)[1].split() == ["a", "0.0", "b", "0.25", "c", "0.75"]


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("-1", "negative"), ("", "missing"), ("far", "no number"), ("1e308", "over")],
)
def test_a_bad_weight_names_its_edge(save, cell, problem):
    with pytest.raises(raymr.InputError, match=f"2 -> x has .*{problem}"):
        least_weights(save(f"source,target,km\n1,2,3\n2,x,{cell}\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "kn"}, "'kn'"),
        ({"weight": "target", "columns": "source,target"}, "an edge's end"),
        ({"weight": 2}, "count from 1"),
        ({"weight": True}, "name or number"),
        ({"layout": "lists"}, "Lists have no weights"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(raymr.InputError, match=message):
        least_weights(pa.table(ROWS), **options)


def test_a_column_of_weights_is_reported_where_it_could_be_used(save, caplog):
    path = save("source,target,Weight\na,b,2\n")
    rows, triples = [{"source": 1, "target": 2, "weight": 3}], [(1, 2, {"weight": 3})]
    for graph in (path, raymr.read_table(path), rows, triples, nx.DiGraph(triples)):
        caplog.clear()
        raymr.pagerank(graph, weight="weight").collect()
        raymr.components(graph).collect()
        assert "unused" not in caplog.text
        raymr.pagerank(graph).collect()
        assert caplog.text.count("`weight` is unused") == 1
