from hypothesis import given
from hypothesis import strategies as st

from raymr.io.graphs.separators import choose_separators

NAMES = st.sampled_from(["a", "Bo", "7", "é"])


@given(
    st.lists(st.tuples(NAMES, NAMES), min_size=1),
    st.sampled_from([*"\t;|, ", "->"]),
    st.sampled_from([None, "edges"]),
)
def test_the_separator_of_edges_is_found(edges, separator, layout):
    found = choose_separators(list(map(separator.join, edges)), layout)
    assert (found.first, found.rival) == (separator, None)


@given(
    st.lists(st.lists(NAMES, min_size=4), min_size=1),
    st.sampled_from([":", "->"]),
    st.sampled_from(",;| "),
)
def test_both_separators_of_lists_are_found(rows, first, rest):
    lines = [f"{owner}{first} {rest.join(listed)}" for owner, *listed in rows]
    assert choose_separators(lines, None) == (first, rest, None)
