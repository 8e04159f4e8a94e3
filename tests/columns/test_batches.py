"""Batches keep their values through slicing, repeating, pickling and conversion."""

import pickle
from contextvars import copy_context

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.base.units import MB
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.repeating import repeats, rows_at_once
from raymr.columns.row import row_type
from raymr.columns.texts import Texts
from raymr.engine.context import Context, running
from raymr.engine.settings import Settings


def test_a_slice_travels_without_its_parent():
    batch = Batch(n=pa.array(range(10**5)), s=pa.array(["text"] * 10**5))[500:503]
    pickled = pickle.dumps(batch)
    assert len(pickled) < 2000
    assert pickle.loads(pickled).records() == [(n, "text") for n in (500, 501, 502)]


def test_views_and_dictionaries_become_plain():
    frame = pl.DataFrame({"s": ["a"], "l": [["b"]], "c": pl.Series(["c"], dtype=pl.Categorical)})
    (batch,) = Batch.from_arrow(pa.table(frame))
    assert batch.take(np.array([0, 0])).records() == [("a", ["b"], "c")] * 2
    assert batch.arrow("c").type == pa.large_string()


def test_one_column_in_two_forms_is_concatenated():
    parts = [
        Batch(s=Texts.from_bytes([b"a"]), n=np.array([1])),
        Batch(s=pa.array([None], "string"), n=pa.array([2], "int8")),
    ]
    assert Batch.concat(parts).records() == [("a", 1), (None, 2)]


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(raymr.InputError, match="Two columns are named 'a'"):
        raymr.from_arrow(pa.table([[1], [2]], ["a", "a"]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64"])
def test_any_slice_converts_with_zero_for_a_null(dtype):
    values, missing = np.random.default_rng(0).integers(3, size=(2, 20))
    values, missing = values.astype(dtype), missing == 0
    whole = pa.array(values, mask=missing)
    for start in range(21):
        part = whole[start : start + 9]
        wanted = np.where(missing, values.dtype.type(0), values)[start : start + 9]
        np.testing.assert_array_equal(arrow.to_numpy(part), wanted, strict=True)
        assert arrow.nulls(part).tolist() == missing[start : start + 9].tolist()
        assert arrow.to_list(part) == part.to_pylist()
    assert arrow.from_numpy(values[::-3]) == pa.array(values[::-3])


def test_no_nested_value_is_wider_than_the_bound():
    rows = [{"words": ["a"]}] * 999 + [{"words": ["x" * 500] * 4}, {"words": None}, None]
    assert 2000 <= arrow.widest_value(pa.array(rows)) < 2100


@given(st.lists(st.text(max_size=40), min_size=2), st.data())
def test_taking_text(texts, data):
    rows = data.draw(st.lists(st.integers(0, len(texts) - 2)))
    for kind in (pa.string(), pa.large_string()):
        taken = Batch(s=pa.array(texts, kind)[1:]).take(np.array(rows, int)).arrow("s")
        assert taken == pa.array([texts[row + 1] for row in rows], kind)


def test_names_that_a_tuple_needs_do_not_break_the_row():
    names = ("__len__", "_asdict", "__class__", "index")
    row = row_type(names)("abcd")
    assert len(row) == 4
    assert row.index == "d"
    assert hash(row) == hash(tuple("abcd"))
    assert row._asdict() == dict(zip(names, "abcd", strict=True))


def test_any_text_may_name_a_column():
    names = ["count", "self", "columns", "two words", "_fields"]
    (row,) = raymr.from_arrow(pa.table([[n] for n in range(5)], names)).collect()
    row = pickle.loads(pickle.dumps(row))
    assert row == (0, 1, 2, 3, 4)
    assert repr(row) == "(0, 1, 2, 3, 4)"
    assert row.count == 0
    assert getattr(row, "two words") == 3
    assert list(row._asdict()) == names


@given(st.lists(st.integers(0, 6), min_size=1), st.integers(1, 9))
def test_rows_are_repeated_a_step_at_a_time(sizes, step):
    wanted = [(row, place) for row, size in enumerate(sizes) for place in range(size)]
    found = [list(zip(*part, strict=True)) for part in repeats(np.array(sizes), step)]
    assert found == [wanted[at : at + step] for at in range(0, len(wanted), step)]


def test_even_the_widest_row_may_be_repeated_within_memory():
    scope = copy_context()
    scope.run(running.set, Context(Settings(memory=MB), "test"))
    for width, most in ((10_000, MB // 10_000), (2 * MB, 1)):
        batch = Batch(text=pa.array([""] * 9999 + ["x" * width]))
        assert 1 <= scope.run(rows_at_once, [batch]) <= most
