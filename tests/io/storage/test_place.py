import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.storage.place import Place


def test_a_name_that_is_not_utf_8(save):
    name = save("a", os.fsdecode(b"d/caf\xe9"))
    for path in (name, "d", "d/*"):
        with pytest.raises(raymr.InputError, match=r"caf\\xe9.*not UTF-8"):
            raymr.topk(path).count()


PATHS = st.lists(st.sampled_from(["a", "ab", "b c", ".", ".."]), min_size=1, max_size=3).map(
    "/".join
)


@given(PATHS, PATHS)
def test_the_way_down_is_as_in_pathlib(first, second):
    outer, inner = Path(first).resolve(), Path(second).resolve()
    wanted = "/".join(inner.relative_to(outer).parts) if inner.is_relative_to(outer) else None
    assert Place.of(first).path_to(Place.of(second)) == wanted


def test_children_come_by_their_paths_in_order(save):
    save("", "d/b"), save("", "d/a/c")
    assert list(Place.of("d/").children()) == ["a", "b"]
    assert list(Place.of("d").children(recursive=True)) == ["a", "a/c", "b"]


def test_the_parent_of_a_link_is_the_one_that_the_system_means(save):
    save("right", "real/f"), save("", "real/sub/z"), save("wrong", "f")
    os.symlink("real/sub", "link")
    assert raymr.read_lines("link/../f").collect() == ["right"]
