import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.sparse import product
from raymr.sparse.block import Block
from raymr.sparse.panels import build_panel


def places(array):
    return [own.astype(np.int32) for own in np.nonzero(array)]


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([1, 20, 2**16]))
def test_each_cell_comes_once_with_all_its_multiplications(monkeypatch, seed, upper, step):
    monkeypatch.setattr(product, "STEP_WORK", step)
    a, b = (np.random.default_rng(seed).random((2, 12, 12)) < 0.25).astype(int)
    (row, inner), (right_row, col) = places(a), places(b)
    (panel,) = build_panel(None, [Block.of(Batch(row=right_row, col=col))])
    found = []
    for piece in product.products(Batch(row=row, inner=inner), panel, upper):
        found += zip(piece.rows, piece.cols, np.bincount(piece.cell_of), strict=True)
    wanted = np.triu(a @ b, 1) if upper else a @ b
    assert sorted(found) == [(i, j, wanted[i, j]) for i, j in np.argwhere(wanted)]
