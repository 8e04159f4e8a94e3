import numpy as np
import pytest

from raymr.generate.draws import permuted, vocabulary, zipf_ranks


@pytest.mark.parametrize("size", [1, 2, 3, 64, 1000])
def test_permuted_is_a_permutation(size):
    assert sorted(permuted(np.arange(size), size, seed=3)) == list(range(size))


def test_words_differ():
    assert len(vocabulary(30_000, shortest=1, longest=3).unique()) == 30_000


@pytest.mark.parametrize("exponent", [0, 1, 1.1, 2])
def test_ranks_have_zipfs_shares(exponent):
    ranks = zipf_ranks(np.random.default_rng(0), 400_000, 8, exponent)
    weights = np.arange(1.0, 9) ** -exponent
    assert np.bincount(ranks) / len(ranks) == pytest.approx(weights / weights.sum(), rel=0.08)
