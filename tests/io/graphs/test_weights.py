"""Weights, from each kind of input."""

from decimal import Decimal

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
    assert least_weights(list(zip(*ROWS.values(), strict=True)), 3) == WANTED


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("-1", "negative"), ("", "missing"), ("far", "no number"), ("nan", "no number")],
)
def test_a_bad_weight_names_its_edge(save, cell, problem):
    with pytest.raises(raymr.InputError, match=f"2 -> x has .*{problem}"):
        least_weights(save(f"source,target,km\n1,2,3\n2,x,{cell}\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": "kn"}, "'kn'"),
        ({"weight": "target", "columns": "source,target"}, "an edge's end"),
        ({"weight": True}, "name or number"),
        ({"layout": "lists"}, "Lists have no weights"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(raymr.InputError, match=message):
        least_weights(pa.table(ROWS), **options)


def test_a_column_of_weights_is_reported_where_it_could_be_used(save, caplog):
    path = save("source,target,Weight\na,b,2\n")
    for graph in (path, raymr.read_table(path), [{"source": 1, "target": 2, "weight": 3}]):
        caplog.clear()
        raymr.pagerank(graph, weight="weight").collect()
        raymr.components(graph).collect()
        assert "unused" not in caplog.text
        raymr.pagerank(graph).collect()
        assert caplog.text.count("`weight` is unused") == 1
