"""Datasets, graphs and matrices from Python's values."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import raymr
from raymr.dataset.edge_inputs import read_edges
from raymr.dataset.job_inputs import as_dataset, as_name

DENSE = np.array([[0, 2, 0], [3, 0, -4]])
CELLS = [(1, 2, 2), (2, 1, 3), (2, 3, -4)]


def test_a_data_frames_unnamed_index_is_no_column():
    frame = pd.DataFrame({"a": [5, 6, 7, 8]})
    assert raymr.from_arrow(frame[frame.a != 6]).collect() == [(5,), (7,), (8,)]
    assert raymr.from_arrow(frame.groupby("a").size().to_frame("n")).take(1) == [(1, 5)]


def test_changing_a_record_changes_no_source_or_cache(engine):
    def grow(record):
        record.append(0)
        yield len(record)

    for data in (items := raymr.from_items([[]]), items.cache()):
        assert [data.map(grow).collect() for _ in range(2)] == [[1], [1]]


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ([7, 7.0, np.int8(7), np.float32(7), "7", b"7"], "7"),
        ([0, -0.0], "0"),
        ([10**20, 1e20], str(10**20)),
        ([None, float("nan"), np.float32("nan")], ""),
        ([b"\xff"], "\\xff"),
    ],
)
def test_equal_numbers_get_one_name_and_what_is_missing_gets_none(values, name):
    assert set(map(as_name, values)) == {name}


@pytest.mark.parametrize(
    "edges",
    [
        [(1, 2), (1, 3), (2, 3)],
        [(1.0, "2", 0.5), (1, 3.0, 0.5), ("2", 3, 0.5)],
        {1: [2, 3], 2: {3: "attributes"}, 3: []},
        {(1, 2): "x", (1, 3): "y", (2, 3): "z"},
        np.array([[1, 2], [1, 3], [2, 3]]),
        pa.table({"source": [1, 1, 2], "target": [2, 3, 3]}),
    ],
)
def test_every_form_of_a_graph_gives_the_same_edges(edges):
    assert read_edges(edges).collect() == [("1", "2"), ("1", "3"), ("2", "3")]


@pytest.mark.parametrize("record", ["ab", (1,), 5])
def test_a_record_that_is_no_edge_is_refused(record):
    with pytest.raises(raymr.InputError, match="An edge is a pair"):
        read_edges([(1, 2), record]).collect()


def test_a_dict_gives_its_items_and_a_number_is_refused():
    assert as_dataset({"a": 1}).collect() == [("a", 1)]
    with pytest.raises(raymr.InputError, match="not 5"):
        as_dataset(5)


def test_a_whole_decimal_is_its_integer_and_pandas_na_is_nobody():
    assert raymr.topk([1, 1.0, Decimal("1.0"), pd.NA]).collect() == [("1", 3)]


@pytest.mark.parametrize(
    "matrix",
    [
        DENSE,
        DENSE.tolist(),
        sparse.csc_array(DENSE),
        raymr.from_items(CELLS),
        raymr.from_items([((row, column), value) for row, column, value in CELLS]),
        pa.table(list(zip(*CELLS, strict=True)), ["row", "column", "value"]),
    ],
    ids=["array", "lists", "sparse", "triples", "pairs", "table"],
)
def test_every_form_of_a_matrix_gives_the_same_product(matrix):
    product = raymr.matmul(matrix, matrix, transpose="right")
    assert product.to_numpy().tolist() == (DENSE @ DENSE.T).tolist()


@pytest.mark.parametrize(
    ("matrix", "message"),
    [([[1, 2], [3]], "is no matrix"), (raymr.from_items([(1, 2)]), "it has 2 fields")],
    ids=["ragged", "pairs"],
)
def test_what_is_no_matrix_is_refused(matrix, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.matmul(matrix, matrix).collect()


def test_two_arrays_are_not_parts_of_one_matrix():
    np.save("a.npy", DENSE), np.save("b.npy", DENSE)
    with pytest.raises(raymr.InputError, match="not parts of one matrix"):
        raymr.read_matrix(["a.npy", "b.npy"]).collect()
