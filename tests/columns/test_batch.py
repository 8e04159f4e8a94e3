import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import raymr
from raymr.columns.batch import Batch
from raymr.columns.texts import Texts


def test_a_slice_travels_without_its_parent():
    batch = Batch(n=pa.array(range(10**5)), s=pa.array(["text"] * 10**5))[500:503]
    assert len(pickled := pickle.dumps(batch)) < 2000
    assert pickle.loads(pickled).records() == [(n, "text") for n in (500, 501, 502)]


def test_views_and_dictionaries_become_plain():
    frame = pl.DataFrame({"s": ["a"], "l": [["b"]], "c": pl.Series(["c"], dtype=pl.Categorical)})
    (batch,) = Batch.from_arrow(pa.table(frame))
    assert batch.take(np.array([0, 0])).records() == [("a", ["b"], "c")] * 2
    assert batch.c.type == pa.large_string()


def test_one_column_in_two_forms_is_concatenated():
    parts = [
        Batch(s=Texts.from_bytes([b"a"]), n=np.array([1])),
        Batch(s=pa.array([None], "string"), n=pa.array([2], "int8")),
    ]
    assert Batch.concat(parts).records() == [("a", 1), (None, 2)]


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(raymr.InputError, match="Two columns are named 'a'"):
        raymr.from_arrow(pa.table([[1], [2]], ["a", "a"]))
