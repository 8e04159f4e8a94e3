import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.graphs.header import find_header
from raymr.io.graphs.options import EdgeOptions
from raymr.io.storage.listing import files_at
from raymr.io.storage.place import Place
from raymr.io.text.head import Head


def edges_of(name, **options):
    return sorted(" > ".join(edge) for edge in raymr.read_edges(name, **options))


def test_an_adjacency_matrix_is_not_taken_for_edges(save):
    with pytest.raises(raymr.InputError, match="adjacency matrix"):
        edges_of(save(",A,B,C\nA,0,1,1\nB,0,0,1\nC,0,0,0\n"))


@given(st.integers(0, 3), st.sampled_from(",;|\t"), st.sampled_from([["src", "dst"], ["x", "y"]]))
def test_titles_and_names_above_numbers_are_told_apart(save, titles, separator, names):
    text = "A small graph\n" * titles + "\n".join(map(separator.join, [names, "12", "23"]))
    head = Head.of(files_at(Place.of(save(text)))[0])
    assert find_header(head, head.lines(), EdgeOptions()) == (titles, names, separator)
    assert find_header(head, head.lines(), EdgeOptions(header=False)).lines == 0
