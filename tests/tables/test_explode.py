import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.tables.explode import explode_lists
from tests.frames import table

LISTS = st.lists(st.none() | st.lists(st.none() | st.integers(0, 9), max_size=3))


def slow(rows):
    return [(item, n) for items, n in rows for item in ([None] if items is None else items)]


@given(lists=LISTS, start=st.integers(0, 2), kind=st.sampled_from([pa.list_, pa.large_list]))
def test_an_empty_list_gives_no_row_and_a_null_gives_one(task_context, lists, start, kind):
    places = pa.array(range(len(lists)), pa.int64())
    batch = Batch(items=pa.array(lists, kind(pa.int64())), n=places)[start:]
    rows = [row for part in explode_lists("items", [batch]) for row in part.records()]
    assert rows == slow(batch.records())


@pytest.mark.parametrize(
    "lists",
    [
        pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int64(), 2)),
        pa.ListArray.from_arrays([0, 1, 3, 4], [1, 2, 3, 4], mask=pa.array([False, True, False])),
    ],
    ids=["fixed size", "masked"],
)
def test_items_that_lie_under_a_null_are_passed_over(lists):
    rows = table(items=lists, n=range(3)).explode("items").collect()
    assert rows == slow(zip(lists.to_pylist(), range(3), strict=True))
