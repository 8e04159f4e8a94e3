import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

import raymr
from raymr.sparse import pruning
from raymr.sweep import reference


def cells_of(matrix):
    return {
        (i + 1, j + 1): value.item() for (i, j), value in sparse.dok_array(matrix).items() if value
    }


@settings(max_examples=80)
@given(
    seed=st.integers(0, 1000),
    top=st.sampled_from([None, 1, 3, 10**30]),
    at_least=st.sampled_from([None, -2, 0, 1.5, np.inf]),
    density=st.sampled_from([0.04, 0.3, 1]),
    scale=st.sampled_from([1, 0.25, 2**29]),
    memory=st.sampled_from([2000, "1GB"]),
    swept=st.booleans(),
)
def test_against_scipy(monkeypatch, seed, top, at_least, density, scale, memory, swept):
    monkeypatch.setattr(pruning, "MAX_SWEPT_WIDTH", 1000 if swept else 0)
    rng = np.random.default_rng(seed)
    values = rng.integers(-2, 3, (2, 25, 25)) * (rng.random((2, 25, 25)) < density) * scale
    assume(abs(values[0].astype(float) @ values[1]).max() < 2**63)  # or it is rightly refused
    a, b = map(sparse.csr_array, values)
    wanted = reference.pruned(cells_of(a @ b), top, at_least)
    with raymr.connect(memory=memory):
        result = raymr.matmul(a, b, top=top, at_least=at_least)
        assert result.collect() == sorted((*cell, value) for cell, value in wanted.items())
    assert result.stats.retries == 0


def test_only_what_is_kept_leaves_the_kernel_across_panels(engine):
    a = sparse.random_array((300, 40), density=0.3, rng=0, format="csr")
    with raymr.connect(memory="40KB"):
        result = raymr.matmul(a, a.T, top=2)
        found = result.to_numpy()
    whole = (a @ a.T).toarray()
    assert np.allclose(found, np.where(whole >= np.sort(whole)[:, [-2]], whole, 0))
    assert {stage.action: stage.tasks for stage in result.stats.stages}["build panels"] > 1
    assert result.stats.bytes_shuffled < whole.nbytes / 3


def test_integers_are_compared_exactly_and_nan_is_the_largest():
    assert raymr.matmul([[1]], [[2**60, 2**60 + 1]], at_least=2**60 + 1).count() == 1
    assert raymr.matmul([[1]], [[2**63 - 1]], at_least=2**63).count() == 0
    best = raymr.matmul([[1.0]], [[5, np.nan, np.inf, np.nan]], top=1, at_least=9)
    assert [col for _, col, _ in best] == [2]


def test_refusals():
    with pytest.raises(raymr.InputError, match="complex"):
        raymr.matmul([[1j]], [[1]], top=1).count()
    with pytest.raises(raymr.InputError, match="overflows"):
        raymr.matmul([[2**40]], [[2**40]], top=1).count()
