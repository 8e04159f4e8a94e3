import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.graph.adjacency import edges_of, pair_words, sorted_distinct


def test_only_real_loops_and_repeats_are_counted(save):
    result = raymr.pagerank(save("a b b\nc\nc\nd d\n"), layout="lists")
    assert result.count() == 4
    assert result.stats.counters == {"self-loops ignored": 1, "repeated edges ignored": 1}


NODES = st.sampled_from([0, 1, 2, 2**30, 2**31 - 1])


@given(st.lists(st.tuples(NODES, NODES), min_size=1))
def test_edges_as_words_sort_and_come_back_up_to_the_largest_number(edges):
    words = pair_words(*np.array(edges, np.int32).T)
    assert edges_of(sorted_distinct(words)).records() == sorted(set(edges))
    assert edges_of(words | 1).records() == edges_of(words).records()
