"""Sums, differences and products cell by cell, and sums along an axis."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import raymr

SHAPE = 12, 9
OPERATORS = operator.add, operator.sub, operator.mul
LARGE = st.sampled_from([0, 1, -1, 3, 2**31, -(2**32), 2**62, -(2**62), 2**63 - 1, -(2**63)])
ROWS = st.lists(LARGE, min_size=3, max_size=3)


def some_matrix(seed):
    """Of integers, floats or complex numbers, whose arithmetic is exact."""
    rng = np.random.default_rng(seed)
    cells = rng.integers(-3, 4, SHAPE) * (rng.random(SHAPE) < rng.choice([0, 0.2, 1]))
    cells = cells * [1, 0.5, 1 + 2j][seed % 3]
    return cells, raymr.read_matrix(cells if seed % 2 else sparse.coo_array(cells))


def assert_same(found, wanted):
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    assert (found == wanted).all()


@given(st.integers(0, 999), st.integers(0, 999), st.sampled_from([1000, "1GB"]))
def test_against_numpy(first, second, memory):
    (a, left), (b, right) = some_matrix(first), some_matrix(second)
    with raymr.connect(memory=memory):
        for combine in OPERATORS:
            assert_same(combine(left, right).to_numpy(), combine(a, b))
        assert_same((b - 2 * left / 4).to_numpy(), b - 2 * a / 4)
        assert_same(left @ b[0], a @ b[0])
        assert_same(b[:, 0].tolist() @ left, b[:, 0] @ a)
        for axis in (0, 1, -1):
            assert_same(left.sum(axis), a.sum(axis))
        assert (-left).sum() == -a.sum()


def test_on_ray(on_ray):
    a = sparse.random_array((3000, 3000), density=0.002, rng=0)
    matrix, vector = raymr.read_matrix(a), np.arange(3000)
    with raymr.connect(memory="256KB"):
        assert (sum([matrix, matrix.T]).to_scipy() != a + a.T).nnz == 0
        assert matrix @ vector == pytest.approx(a @ vector)


def exactly_or_refused(compute, wanted):
    if all(-(2**63) <= number < 2**63 for number in wanted):
        assert np.ravel(compute()).tolist() == wanted
    else:
        with pytest.raises(raymr.InputError, match="overflows"):
            compute()


@given(ROWS, ROWS, st.sampled_from(OPERATORS))
def test_integers_are_exact_or_refused(a, b, combine):
    left, right = raymr.read_matrix([a]), raymr.read_matrix([b])
    exactly_or_refused(combine(left, right).to_numpy, list(map(combine, a, b)))
    exactly_or_refused((left * b[0]).to_numpy, [number * b[0] for number in a])
    exactly_or_refused(left.sum, [sum(a)])
    exactly_or_refused(lambda: left @ b, [sum(map(operator.mul, a, b))])


def test_floats_take_any_whole_number():
    assert (raymr.read_matrix([[1]]) / 2**64 * 2**65).collect() == [(1, 1, 2.0)]


def test_cells_that_cancel_are_not_stored():
    matrix = raymr.read_matrix([[1, 2]])
    assert (matrix - [[1, 0]]).collect() == [(1, 2, 2)]


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda a: (a + a.T).collect(), r"shape \(1, 2\), and the other \(2, 1\)"),
        (lambda a: a + 1, "fill every cell"),
        (lambda a: a / 0, "other than 0"),
        (lambda a: a / a, "by a number"),
        (lambda a: a @ [1, 2, 3], "needs 2 entries, not 3"),
        (lambda a: a.sum(axis=2), "axis is 0, 1 or None"),
    ],
)
def test_what_has_no_meaning_is_refused(compute, message):
    with pytest.raises(raymr.InputError, match=message):
        compute(raymr.read_matrix([[1, 2]]))
