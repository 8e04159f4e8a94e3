from itertools import chain

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.lists import Lists
from tests.columns.samples import texts_of

LISTS = st.lists(st.lists(st.text("aé", max_size=2), min_size=1, max_size=3), min_size=1)


@given(LISTS, st.slices(6))
def test_rows_are_selected_concatenated_and_joined_as_python_lists_are(lists, rows):
    own = Lists.from_sizes(texts_of(chain(*lists)), np.array(list(map(len, lists))))
    both, wanted = Lists.concat([own[rows], own]), lists[rows] + lists
    assert both.tolist() == wanted
    assert both.joined().tolist() == list(map(",".join, wanted))
