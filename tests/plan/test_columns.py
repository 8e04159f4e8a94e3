import itertools

import polars as pl
import pyarrow as pa

import raymr
from tests.frames import assert_same, table

FRAME = pl.DataFrame({"a": [1, 2], "b": ["x", "y"], "c": [0.5, None]})


def test_names_may_be_swapped_whichever_columns_are_then_read():
    for names, wanted in itertools.product(itertools.permutations("abc"), (["a"], ["c", "b"])):
        mapping = dict(zip("abc", names, strict=True))
        renamed = raymr.from_arrow(FRAME).rename(mapping).select(wanted)
        assert_same(renamed, FRAME.rename(mapping).select(wanted), ordered=True)


def test_a_list_that_is_exploded_and_then_dropped_still_repeats_its_row():
    exploded = table(items=[[1, 2], [], [3]], n=[7, 8, 9]).explode("items")
    assert exploded.schema == pa.schema({"items": pa.int64(), "n": pa.int64()})
    assert exploded.drop("items").collect() == [(7,), (7,), (9,)]
