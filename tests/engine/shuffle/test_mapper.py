from itertools import pairwise

import numpy as np
import pytest

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.key_counter import KeyCounter
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from raymr.engine.shuffle.mapper import TRIAL_ROWS, Mapper, combined
from raymr.engine.shuffle.partitioners import HashPartitioner


@pytest.mark.parametrize(("distinct", "passed_on"), [(10**6, 0), (10**12, 4)])
def test_combining_stops_when_it_does_not_shrink(task_context, distinct, passed_on):
    draws = np.random.default_rng(0).integers(distinct, size=(4, TRIAL_ROWS))
    chunks = [Batch(key=Keys(words)) for words in draws]
    result = list(combined(iter(chunks), KeyCounter))
    assert sum(chunk in chunks for chunk in result) == passed_on


@pytest.mark.parametrize("width", [1, 3000])
def test_rows_of_any_width_reach_their_partitions_in_order(task_context, width):
    rows = Batch(n=np.arange(4000), text=Texts.from_bytes([bytes(width)] * 4000))
    partitioner = HashPartitioner(lambda chunk: chunk.n, 7)
    found = [[] for _ in range(7)]
    for route, chunk in Mapper(partitioner, MB)([rows[:0], rows[:10], rows[10:]]):
        for number, (start, stop) in enumerate(pairwise(route.offsets), route.first):
            found[number] += chunk.n[start:stop].tolist()
    assert found == [rows.n[partitioner(rows) == number].tolist() for number in range(7)]
