import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

import raymr

DENSE = np.array([[0, 2, 0], [3, 0, -4]])
CELLS = [(1, 2, 2), (2, 1, 3), (2, 3, -4)]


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
