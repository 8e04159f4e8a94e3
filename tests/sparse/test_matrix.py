import gc
import os
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import raymr
from raymr.sparse import whole_blocks


def random_matrix(seed, shape=(30, 20)):
    """With empty rows, and with stored zeros."""
    rng = np.random.default_rng(seed)
    count = rng.choice([0, 5, 200])
    places = [rng.integers(size, size=count) for size in shape]
    return sparse.csr_array((rng.integers(-200, 200, count) // 20 * 20, places), shape)


@given(st.integers(0, 1000), st.sampled_from([1000, "1GB"]), st.sampled_from([4, 2**20]))
def test_blocks_and_operators_against_scipy(monkeypatch, seed, memory, block_rows):
    monkeypatch.setattr(whole_blocks, "MAX_BLOCK_ROWS", block_rows)
    a = random_matrix(seed)
    matrix = raymr.read_matrix(a)
    with raymr.connect(memory=memory):
        firsts, blocks = zip(*matrix.blocks(), strict=True)
        assert list(firsts) == np.cumsum([0] + [block.shape[0] for block in blocks[:-1]]).tolist()
        assert {(type(block), block.dtype) for block in blocks} == {(sparse.csr_array, a.dtype)}
        whole = sparse.vstack(blocks)
        assert (whole != a).nnz == 0
        assert whole.nnz == a.nnz
        shifted = matrix.map_blocks(lambda block: block.toarray() / 8 + 1)
        assert (shifted.to_numpy() == a.toarray() / 8 + 1).all()
        for product in (matrix @ matrix.T, a @ matrix.T, a.toarray() @ matrix.T, matrix @ a.T):
            assert (product.to_numpy() == (a @ a.T).toarray()).all()
            assert product.stats.retries == 0


def test_a_function_may_change_its_block_and_a_cache_outlives_its_products(engine):
    def doubled(block):
        block.data *= 2
        return block

    a = random_matrix(2, (30, 30))
    with raymr.connect(memory="2KB"):
        cached = raymr.read_matrix(a).cache()
        for _ in range(2):
            product = cached.map_blocks(doubled) @ cached
            assert (product.to_numpy() == 2 * (a @ a).toarray()).all()
            assert product.stats.retries == 0
        assert cached.map_blocks(doubled).count() == a.nnz > np.count_nonzero(a.data)


def test_a_checkpoint_keeps_the_shape_and_base_and_notices_another_function():
    matrix = raymr.read_matrix(sparse.csr_array([[0, 0, 0], [1, 0, 0]]), index_base=0)
    for factor, is_read in [(2, False), (2, True), (0.5, False)]:
        saved = matrix.map_blocks(lambda block, by=factor: by * block).checkpoint("saved")
        assert ("read the checkpoint" in saved.explain()) == is_read
        assert saved.T.collect() == [(0, 1, factor)]
        assert saved.to_numpy().shape == (2, 3)


def test_a_loop_over_cache_keeps_its_last_round_and_that_knows_its_shape():
    np.save("in.npy", np.eye(3))
    matrix, caches = raymr.read_matrix("in.npy"), []
    for _ in range(3):
        matrix = (matrix @ matrix).cache()
        matrix.count()
        caches.append(weakref.ref(matrix.cells.cache))
    os.remove("in.npy")
    gc.collect()
    assert [bool(cache()) for cache in caches] == [False, False, True]
    assert matrix.shape == (3, 3)


def test_a_stated_shape_takes_no_run(save):
    stated = raymr.read_matrix(save("%%MatrixMarket matrix coordinate real general\n3 4 0\n"))
    product = (stated.T @ stated).map_blocks(print)
    assert stated.T.shape == (4, 3)
    assert product.shape == (4, 4)
    assert product.stats is None
    assert raymr.read_matrix(save("1,2\t5\n7,1\t5\n", "cells")).T.shape == (2, 7)


def test_a_transpose_keeps_the_index_base():
    assert raymr.read_matrix(np.eye(1), index_base=0).T.collect() == [(0, 0, 1)]


def test_matrices_that_count_from_0_and_from_1_are_not_mixed():
    zero, one = (raymr.read_matrix(np.eye(1), index_base=base) for base in (0, 1))
    with pytest.raises(raymr.InputError, match="counts from 0 and the other from 1"):
        (zero @ one).count()
    assert (zero @ np.eye(1)).collect() == [(0, 0, 1)]


def test_blocks_of_a_very_tall_matrix_skip_its_gaps():
    tall = raymr.read_matrix(sparse.coo_array(([1, 2], ([5, 10**15], [0, 10**14])), (10**16,) * 2))
    assert [(first, block.shape[0]) for first, block in tall.blocks()] == [(5, 1), (10**15, 1)]
    assert tall.map_blocks(lambda block: -block).collect() == [
        (6, 1, -1),
        (10**15 + 1, 10**14 + 1, -2),
    ]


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
