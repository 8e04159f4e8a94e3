import gc
import os
import weakref

import numpy as np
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
        assert list(firsts) == np.cumsum([0] + [own.shape[0] for own in blocks[:-1]]).tolist()
        assert {(type(own), own.dtype) for own in blocks} == {(sparse.csr_array, a.dtype)}
        assert ((whole := sparse.vstack(blocks)) != a).nnz == 0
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
        assert (saved.T.collect(), saved.to_numpy().shape) == ([(0, 1, factor)], (2, 3))


def test_a_loop_over_cache_keeps_its_last_round_and_that_knows_its_shape():
    np.save("in.npy", np.eye(3))
    matrix, caches = raymr.read_matrix("in.npy"), []
    for _ in range(3):
        (matrix := (matrix @ matrix).cache()).count()
        caches.append(weakref.ref(matrix.cells.cache))
    os.remove("in.npy"), gc.collect()
    assert ([bool(own()) for own in caches], matrix.shape) == ([False, False, True], (3, 3))
