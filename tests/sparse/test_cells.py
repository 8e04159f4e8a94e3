import numpy as np
import pytest

import raymr


def test_a_stated_shape_takes_no_run(save):
    stated = raymr.read_matrix(save("%%MatrixMarket matrix coordinate real general\n3 4 0\n"))
    product = (stated.T @ stated).map_blocks(print)
    assert (stated.T.shape, product.shape, product.stats) == ((4, 3), (4, 4), None)
    assert raymr.read_matrix(save("1,2\t5\n7,1\t5\n", "cells")).T.shape == (2, 7)


def test_a_transpose_keeps_the_index_base():
    assert raymr.read_matrix(np.eye(1), index_base=0).T.collect() == [(0, 0, 1)]


def test_matrices_that_count_from_0_and_from_1_are_not_mixed():
    zero, one = (raymr.read_matrix(np.eye(1), index_base=base) for base in (0, 1))
    with pytest.raises(raymr.InputError, match="counts from 0 and the other from 1"):
        (zero @ one).count()
    assert (zero @ np.eye(1)).collect() == [(0, 0, 1)]
