"""Finding a name's number, and the names of numbers."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.graph.names import Names
from raymr.graph.pages import look_up


@pytest.mark.parametrize("name", ["10", "-1", "07", "+7", "7.0", "", "a", "\udcff", str(2**64)])
def test_where_numbers_are_their_own_names_no_other_spelling_is_found(name):
    assert Names(10).find(None, ["0", "9", name]).tolist() == [0, 9, -1]


def test_a_name_is_found_on_any_page(save):
    edges = save("".join(f"name{n} end{n}\n" for n in range(40)))
    with raymr.connect(memory="2KB", partitions=3):
        for n in range(0, 40, 9):
            assert dict(raymr.distances(edges, source=f"name{n}")) == {f"name{n}": 0, f"end{n}": 1}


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
    found = look_up(pages, [np.array(places, np.int32) for places in wanted])
    assert [column.tolist() for column in found] == [values[places].tolist() for places in wanted]
    needed = {sum(cut <= place for cut in cuts) for places in wanted for place in places}
    assert sorted(pages.fetched) == sorted(needed)
