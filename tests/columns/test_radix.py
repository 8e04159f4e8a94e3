import numpy as np
import pytest

from raymr.columns.radix import sort_integers


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("count", [0, 5, 5000, 300_000])
def test_integers_sort_as_numpy_sorts_them_whichever_bits_vary(dtype, count):
    rng, limits = np.random.default_rng(count), np.iinfo(dtype)
    for mask in [-1, 0, 1, limits.min, limits.max, *rng.integers(limits.min, limits.max, 4)]:
        numbers = rng.integers(limits.min, limits.max, count, dtype) & dtype(mask)
        assert np.array_equal(sort_integers(numbers.copy()), np.sort(numbers))


def test_low_bits_that_are_in_order_keep_it():
    numbers = np.random.default_rng(0).integers(-50, 50, 4096) << 12 | np.arange(4096)
    assert np.array_equal(sort_integers(numbers.copy(), sorted_bits=12), np.sort(numbers))
