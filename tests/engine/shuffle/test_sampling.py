import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.engine.shuffle.sampling import SAMPLES_PER_CHUNK, are_mingled, quantiles, sample_of
from tests.engine.tasks import shard_of


def sample(start, stop):
    return sample_of(Batch(key=np.arange(start, stop)))


def test_a_sample_is_small_never_empty_and_the_same_each_time():
    assert sample(7, 8).records() == [(7,)]
    assert len(sample(0, 10**5)) == SAMPLES_PER_CHUNK
    assert sample(0, 999).records() == sample(0, 999).records()


def test_only_samples_of_one_range_are_mingled():
    assert are_mingled([sample(0, 5000), sample(0, 5001)], by("key"))
    assert not are_mingled([sample(0, 5000), sample(5000, 10_000)], by("key"))


def test_ranges_are_equal_in_bytes_and_not_in_rows():
    wide, narrow = (Batch(key=np.arange(100) + start) for start in (0, 100))
    bounds = quantiles([shard_of(100, 1000, narrow), shard_of(100, 4000, wide)], by("key"), 5)
    np.testing.assert_allclose(bounds.key, [25, 50, 75, 100], atol=1)
