import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.io.readers import TextReader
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


@settings(max_examples=20)
@given(
    st.lists(st.lists(st.text('a,"\n', max_size=4), max_size=4), min_size=1, max_size=3),
    st.integers(1, 20),
)
def test_rows_come_once_and_in_order_though_quotes_span_lines(save, files, split_size):
    names, wanted = [], []
    for number, texts in enumerate(files):
        rows = [(f"k{number}", f"<{value}>") for value in texts]
        text = io.StringIO()
        csv.writer(text).writerows([("key", "text"), *rows])
        names.append(save(text.getvalue(), f"{number}.csv"))
        wanted += rows
    with raymr.connect(split_size=split_size):
        table = raymr.read_table(names, quote='"', header=True)
        assert table.collect() == wanted
    assert table.stats.records_read == len(wanted)
