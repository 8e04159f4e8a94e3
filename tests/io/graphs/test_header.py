import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr


def edges_of(name, **options):
    return sorted(" > ".join(edge) for edge in raymr.read_edges(name, **options))


def test_an_adjacency_matrix_is_not_taken_for_edges(save):
    with pytest.raises(raymr.InputError, match="adjacency matrix"):
        edges_of(save(",A,B,C\nA,0,1,1\nB,0,0,1\nC,0,0,0\n"))


@given(st.integers(0, 3), st.sampled_from(",;|\t"), st.sampled_from([["src", "dst"], ["x", "y"]]))
def test_titles_and_names_above_numbers_are_told_apart(save, titles, separator, names):
    text = "A small graph\n" * titles + "\n".join(map(separator.join, [names, "12", "23"]))
    assert edges_of(save(text)) == ["1 > 2", "2 > 3"]


@pytest.mark.parametrize("text", ["employee,manager\nann,bob\nbob,cy\n", "who:knows\na:b,c\nb:c\n"])
def test_a_first_row_of_strangers_could_be_a_header(save, text):
    with pytest.raises(raymr.InputError, match=r"line 1.*header=True or header=False"):
        edges_of(save(text))
    assert len(edges_of("in", header=False)) == len(edges_of("in", header=True)) + 1


def test_a_first_row_is_no_stranger_if_a_far_line_or_another_file_has_its_names(save):
    text = "ann,zed\n" + "bob,cy\n" * 30_000
    assert raymr.read_edges(save(text + "cy,zed\n")).count() == 30_002
    assert raymr.read_edges([save(text, "0"), save("zed,bob\n", "1")]).count() == 30_002
    with pytest.raises(raymr.InputError, match="could be a header"):
        raymr.read_edges([save(text, "0"), save(text, "1")]).count()


def test_a_copy_of_a_known_header_is_no_edge(save):
    assert edges_of(save("child,parent\na,b\nchild,parent\nb,c\n")) == ["a > b", "b > c"]
