import os

import numpy as np
import pytest

from raymr.engine.shuffle.partitioners import HashPartitioner
from tests.support import python


@pytest.mark.parametrize("step", [1, 20, 2**16, 2**40])
@pytest.mark.parametrize("count", [7, 20, 256])
def test_regular_keys_spread_evenly(step, count):
    sizes = np.bincount(HashPartitioner(np.asarray, count)(np.arange(1000 * count) * step))
    assert 850 < sizes.min() <= sizes.max() < 1150


def test_a_deeper_hash_splits_a_partition_again():
    keys = np.arange(64_000)
    first = keys[HashPartitioner(np.asarray, 8)(keys) == 0]
    assert np.bincount(HashPartitioner(np.asarray, 8, depth=1)(first)).min() > 850


def test_every_process_agrees():
    code = """
from raymr.columns.keys import Keys, Texts
from raymr.engine.shuffle.partitioners import HashPartitioner
keys = Keys.parse(Texts.from_bytes([b"a", b"7", b"a much longer key"]))
print(HashPartitioner(lambda keys: keys.codes, 1000)(keys))
"""
    first, second = (python(code, env=os.environ | {"PYTHONHASHSEED": s}).stdout for s in "12")
    assert first == second
    assert len(set(first.split())) >= 3
