from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.columns.key_counter import SMALL, KeyCounter
from tests.columns.samples import column

NUMBERS = st.sampled_from([0, 1, -1, SMALL - 1, SMALL, 2**40, -(2**63)]).map(str)
CHUNK = st.lists(NUMBERS, min_size=1) | st.lists(NUMBERS | st.sampled_from(["a", "01"]), min_size=1)


@given(st.lists(st.tuples(CHUNK, st.sampled_from([1, 1, 5])), max_size=5))
def test_each_key_comes_once_with_its_count_however_it_arrived(chunks):
    counter, wanted, found = KeyCounter(), Counter(), []
    for keys, times in chunks:
        counts = {"count": np.full(len(keys), times)} if times > 1 else {}
        counter.add(Batch(key=column(keys), **counts))
        wanted.update(keys * times)
    for batch in counter.result():
        counts = batch.columns.get("count", [1] * len(batch))
        found += zip(batch.key.tolist(), counts, strict=True)
    assert sorted(found) == sorted(wanted.items())
