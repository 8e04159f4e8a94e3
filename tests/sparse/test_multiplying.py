"""Products are exact, whichever way computes them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import raymr
from raymr.columns.batch import Batch
from raymr.sparse import arithmetic
from raymr.sparse.block import Block
from raymr.sparse.panels import build_panel
from raymr.sparse.product import LONG_ROW, products


@pytest.mark.parametrize("memory", ["60KB", "1GB"])
@pytest.mark.parametrize(
    ("density", "scale", "way"),
    [
        (0.3, 1, "_by_scipy"),
        (0.3, 0.5j, "_by_scipy"),
        (0.3, 2**28, "products"),  # scipy could wrap
        (0.02, 1, "products"),
    ],
)
def test_scipy_serves_where_it_is_faster_and_exact(monkeypatch, memory, density, scale, way):
    for other in {"_by_scipy", "_by_numpy", "products"} - {way}:
        monkeypatch.delattr(arithmetic, other)
    rng = np.random.default_rng(0)
    left, right = rng.integers(-3, 4, (2, 150, 150)) * (rng.random((2, 150, 150)) < density) * scale
    with raymr.connect(memory=memory):
        product = raymr.matmul(sparse.csr_array(left), sparse.csr_array(right)).to_scipy()
    assert (product.toarray() == left @ right).all()
    assert product.data.all()


def test_huge_terms_may_cancel_but_never_wrap():
    big = 2**62
    assert raymr.matmul([[big, big, 1]], [[big], [-big], [5]]).collect() == [(1, 1, 5)]
    with pytest.raises(raymr.InputError, match="overflows"):
        raymr.matmul([[-(2**63)] * 4], [[-(2**63)]] * 4).collect()  # 2**128
    assert raymr.matmul([[big]], [[big]], dtype="float64").collect() == [(1, 1, 2.0**124)]


@pytest.mark.parametrize(("scale", "dense"), [(1, True), (2**25, False), (0.5, True), (1j, True)])
def test_full_blocks_go_dense_where_that_is_exact(monkeypatch, scale, dense):
    left, right = np.random.default_rng(0).integers(-9, 9, (2, 30, 30)) * scale
    for way in ["products", "_by_scipy"] if dense else ["_by_numpy"]:
        monkeypatch.delattr(arithmetic, way)
    with raymr.connect(memory="20KB"):
        assert (raymr.matmul(left, right).to_numpy() == left @ right).all()


@pytest.mark.parametrize("left", [1, 0.5, 1j])
@pytest.mark.parametrize("right", [2, 0.25])
def test_a_product_has_numpys_type_and_shape_even_without_a_cell(left, right):
    a, b = np.array([[left, 0]] * 3), np.array([[0], [right]])
    found = (raymr.read_matrix(a) @ b).to_numpy()
    assert found.dtype == (a @ b).dtype
    assert found.tolist() == [[0]] * 3


def test_an_empty_file_fits_any_other_side(save):
    empty = save("")
    assert raymr.matmul(empty, [[1, 2]]).collect() == []
    assert raymr.matmul([[1, 2]], empty).collect() == []


def places(array):
    return [axis.astype(np.int32) for axis in np.nonzero(array)]


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([1, 20, 2**16]))
def test_each_cell_comes_once_with_all_its_multiplications(monkeypatch, seed, upper, step):
    monkeypatch.setattr("raymr.sparse.product.STEP_WORK", step)
    a, b = (np.random.default_rng(seed).random((2, 12, 12)) < 0.25).astype(int)
    (row, inner), (right_row, col) = places(a), places(b)
    (panel,) = build_panel(None, [Block.of(Batch(row=right_row, col=col))])
    found = []
    for piece in products(Batch(row=row, inner=inner), panel, upper):
        found += zip(piece.rows, piece.cols, np.bincount(piece.cell_of), strict=True)
    wanted = np.triu(a @ b, 1) if upper else a @ b
    assert sorted(found) == [(i, j, wanted[i, j]) for i, j in np.argwhere(wanted)]


def assert_one_row_meets(col):
    inner = np.arange(len(col), dtype=np.int32)
    (panel,) = build_panel(None, [Block.of(Batch(row=inner, col=col))])
    (piece,) = products(Batch(row=np.zeros_like(inner), inner=inner), panel)
    assert sorted(piece.cols) == sorted(set(col))
    assert piece.cols[piece.cell_of].tolist() == col.tolist()


@pytest.mark.parametrize("apart", [1, 1024])
def test_a_row_too_long_for_the_cache(apart):
    count = 2 * LONG_ROW
    assert_one_row_meets(apart * np.random.default_rng(0).integers(count, size=count))


@pytest.mark.parametrize("first", [0, 5, 2**40 - 1])
def test_columns_stay_apart_whether_or_not_each_has_its_own_slot(first):
    for last in range(first + 1, first + 70):
        assert_one_row_meets(np.array([first, last, first, last]))
