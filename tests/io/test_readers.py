import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.io.readers import TextReader, followed_by
from raymr.io.storage.files import File
from raymr.io.storage.place import Place


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 99))
def test_splits_cover_each_byte_after_the_header_once(size, skip, most):
    splits = list(TextReader(File(Place.of("in"), size, 0), "", len, skip=skip).splits(most))
    assert [n for split in splits for n in range(split.start, split.stop)] == [*range(skip, size)]
    sizes = [split.size for split in splits]
    assert max(sizes) <= min(most, min(sizes) + 1)


@pytest.mark.parametrize(("name", "encoding"), [("in.gz", "utf-8"), ("in", "utf-16")])
def test_a_file_that_must_be_decoded_is_one_split(name, encoding):
    reader = TextReader(File(Place.of(name), 50, 0, encoding), "", len)
    assert [(split.start, split.stop) for split in reader.splits(1)] == [(0, 50)]


def test_a_further_conversion_comes_last():
    assert followed_by(TextReader(None, "", len), str).convert("abc") == "3"
