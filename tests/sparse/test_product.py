import numpy as np
import pytest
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


def assert_one_row_meets(col):
    inner = np.arange(len(col), dtype=np.int32)
    (panel,) = build_panel(None, [Block.of(Batch(row=inner, col=col))])
    (piece,) = product.products(Batch(row=np.zeros_like(inner), inner=inner), panel)
    assert sorted(piece.cols) == sorted(set(col))
    assert piece.cols[piece.cell_of].tolist() == col.tolist()


@pytest.mark.parametrize("apart", [1, 1024])
def test_a_row_too_long_for_the_cache(apart):
    count = 2 * product.LONG_ROW
    assert_one_row_meets(apart * np.random.default_rng(0).integers(count, size=count))


@pytest.mark.parametrize("first", [0, 5, 2**40 - 1])
def test_columns_stay_apart_whether_or_not_each_has_its_own_slot(first):
    for last in range(first + 1, first + 70):
        assert_one_row_meets(np.array([first, last, first, last]))
