from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.graph.pages import look_up


class Pages(list):
    def __init__(self, values, starts):
        super().__init__(Batch(value=values[a:b]) for a, b in pairwise([*starts, None]))
        self.starts, self.fetched = np.array(starts), []

    def __getitem__(self, page):
        self.fetched.append(page)
        return super().__getitem__(page)


PLACES = st.lists(st.integers(0, 29), min_size=1)


@given(st.sets(st.integers(1, 29), max_size=5), st.lists(PLACES, min_size=1, max_size=3))
def test_a_look_up_fetches_just_the_pages_that_it_needs_once(cuts, wanted):
    values = np.random.default_rng(0).permutation(30)
    pages = Pages(values, sorted({0, *cuts}))
    found = look_up(pages, [np.array(own, np.int32) for own in wanted])
    assert [own.tolist() for own in found] == [values[own].tolist() for own in wanted]
    needed = {sum(cut <= place for cut in cuts) for own in wanted for place in own}
    assert sorted(pages.fetched) == sorted(needed)
