from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.sparse.weights import cuts

ROWS = st.lists(st.lists(st.integers(0, 30), min_size=1, max_size=4), min_size=1)


@given(ROWS, st.integers(1, 100))
def test_cuts_keep_rows_whole_and_only_a_last_row_passes_the_limit(rows, limit):
    offsets, work = np.cumsum([0, *map(len, rows)]), np.concatenate(rows)
    chosen, before = cuts(offsets, work, limit)
    assert (chosen[0], chosen[-1]) == (0, len(work)) and set(chosen) <= set(offsets)
    assert before.tolist() == [sum(work[:end]) for end in chosen]
    for start, stop in pairwise(chosen):
        assert sum(work[start : max(offsets[offsets < stop])]) < limit
    assert len(chosen) <= sum(work) // limit + 2
