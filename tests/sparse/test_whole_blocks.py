import pytest
from scipy import sparse

import raymr


def test_blocks_of_a_very_tall_matrix_skip_its_gaps():
    tall = raymr.read_matrix(sparse.coo_array(([1, 2], ([5, 10**15], [0, 10**14])), (10**16,) * 2))
    assert [(first, own.shape[0]) for first, own in tall.blocks()] == [(5, 1), (10**15, 1)]
    assert tall.map_blocks(lambda own: -own).collect() == [(6, 1, -1), (10**15 + 1, 10**14 + 1, -2)]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda block: block.T, raymr.InputError, "keeps the shape"),
        (lambda block: None, raymr.InputError, "returned None"),
        (lambda block: block.toarray().astype(str), raymr.InputError, "holds numbers"),
        (lambda block: 1 / 0, raymr.UserCodeError, "on the block from row 0"),
    ],
)
def test_what_a_function_must_not_do(function, error, message):
    with pytest.raises(error, match=message):
        raymr.read_matrix([[1, 2]]).map_blocks(function).count()
