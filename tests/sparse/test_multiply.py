import numpy as np
import pytest

import raymr


@pytest.mark.parametrize("left", [1, 0.5, 1j])
@pytest.mark.parametrize("right", [2, 0.25])
def test_a_product_has_numpys_type_and_shape_even_without_a_cell(left, right):
    a, b = np.array([[left, 0]] * 3), np.array([[0], [right]])
    found = (raymr.read_matrix(a) @ b).to_numpy()
    assert (found.dtype, found.tolist()) == ((a @ b).dtype, [[0]] * 3)


def test_an_empty_file_fits_any_other_side(save):
    assert (
        raymr.matmul(save(""), [[1, 2]]).collect() == raymr.matmul([[1, 2]], "in").collect() == []
    )
