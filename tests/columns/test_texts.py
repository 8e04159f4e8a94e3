"""Columns of text, of keys and of lists behave as Python's lists do."""

import pickle
from itertools import chain

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.lists import Lists
from raymr.columns.packed_keys import LONG, pack, unpack
from raymr.columns.texts import MAX_JOINED, Texts, count_bytes, join_rows
from tests.columns.samples import ANY_KEYS, column, texts_of
from tests.support import KEYS

TEXTS = st.lists(st.text("a,\0é", max_size=40), max_size=8)
LONG_KEYS = st.sampled_from(["x" * (LONG + more) for more in (-1, 0, 1, 999)])
LISTS = st.lists(st.lists(st.text("aé", max_size=2), min_size=1, max_size=3), min_size=1)


@given(TEXTS, st.slices(8))
def test_any_slice_behaves_as_that_of_a_list(values, rows):
    part, wanted = texts_of(values)[rows], values[rows]
    assert pickle.loads(pickle.dumps(part)).tolist() == wanted
    assert Texts.concat([part, texts_of(values), part]).tolist() == wanted + values + wanted
    assert part.to_short_arrow() == pa.array(wanted, pa.string())
    assert part.equals("a").tolist() == [value == "a" for value in wanted]
    assert part.holds(b",\0").tolist() == ["," in value or "\0" in value for value in wanted]


def test_a_slice_of_arrows_has_empty_texts_for_its_nulls():
    values = ["a", None, "", "é", "long " * 9]
    for start in range(6):
        found = Texts.from_arrow(pa.array(values)[start:]).tolist()
        assert found == [value or "" for value in values[start:]]


def test_more_columns_are_joined_than_one_kernel_takes():
    rows = [[str(n) * (n * row) for n in range(MAX_JOINED + 2)] for row in range(9)]
    columns = [texts_of(values) for values in zip(*rows, strict=True)]
    joined = join_rows(columns, [b"<-8 of->"] * (MAX_JOINED + 1) + [b""])
    assert joined.tolist() == list(map("<-8 of->".join, rows))


def test_bytes_are_counted_beyond_what_a_byte_holds():
    data = texts_of(["a" * 1000 + "bcdefg" * 50]).data
    assert [count_bytes(data, wanted) for wanted in (b"", b"a", b"abcde")] == [0, 1000, 1200]


@given(ANY_KEYS)
def test_keys_come_back_as_written(keys):
    assert pickle.loads(pickle.dumps(column(keys)[::-1])).tolist() == keys[::-1]


@given(st.lists(KEYS | LONG_KEYS), st.integers(0, 5))
def test_any_runs_of_whole_keys_unpack_with_their_hashes(keys, cut):
    data, offsets = pack(column(keys), np.arange(len(keys), dtype=np.int32)[::-1].copy())
    cut = min(cut, len(keys))
    backwards = keys[::-1]
    found = unpack([data[offsets[cut] :], data[: offsets[cut]]])
    wanted = backwards[cut:] + backwards[:cut]
    assert found.tolist() == wanted
    assert found.codes.tolist() == column(wanted).codes.tolist()


@given(LISTS, st.slices(6))
def test_rows_are_selected_concatenated_and_joined_as_python_lists_are(lists, rows):
    whole = Lists.from_sizes(texts_of(chain(*lists)), np.array(list(map(len, lists))))
    both = Lists.concat([whole[rows], whole])
    wanted = lists[rows] + lists
    assert both.tolist() == wanted
    assert both.joined().tolist() == list(map(",".join, wanted))
