import numpy as np
import pytest

from raymr.columns.gathering import gather


@pytest.mark.parametrize("length", [1, 1000, 2**21, 2**21 + 1])
@pytest.mark.parametrize("count", [0, 5000])
def test_it_gives_what_indexing_does(length, count):
    random = np.random.default_rng(length)
    values = random.integers(0, 2**31, length, np.int32)
    places = random.integers(0, length, count, np.int32)
    places[:2] = [length - 1, 0][:count]
    assert gather(values, places).tolist() == values[places].tolist()
