from itertools import pairwise

import numpy as np
import pytest

import raymr
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.task import Task, reduce_tasks, size_of
from raymr.plan.node import Usage
from raymr.plan.running import running

KEYS = np.random.default_rng(0).integers(1000, size=20_000)


@pytest.mark.parametrize("guess", [[-5], [5000], [3, 3, 3]])
def test_poor_bounds_are_mended_and_equal_rows_stay_together(guess):
    tasks = [Task("keys", lambda: [Batch(key=KEYS)], size=KEYS.nbytes)]
    with raymr.connect(memory="400KB"), running(Usage()) as coordinator:
        shuffle = RangeShuffle(coordinator, by("key"))
        ranges = shuffle.by_guess("map", tasks, Batch(key=np.array(guess)))
        assert max(map(size_of, ranges)) <= coordinator.sizes.partition_limit
        chunks = coordinator.chunks("reduce", reduce_tasks(ranges, lambda own: [concat(own)]))
        parts = [sorted(chunk.key.tolist()) for chunk in chunks]
    assert all(low[-1] < high[0] for low, high in pairwise(parts))
    assert [key for part in parts for key in part] == sorted(KEYS.tolist())
