import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.engine.chunks import gathered, growing, head, memory_loads, resized
from tests.engine.tasks import in_a_task

SIZES = st.lists(st.integers(0, 40), max_size=8)


def chunks_of(sizes):
    return [Batch(n=part) for part in np.split(np.arange(sum(sizes)), np.cumsum(sizes, dtype=int))]


def rows_in(chunks):
    return [n for chunk in chunks for n in chunk.numbers("n").tolist()]


@given(SIZES, st.integers(1, 30))
def test_regrouping_keeps_the_rows_in_order(sizes, rows):
    chunks, wanted = chunks_of(sizes), list(range(sum(sizes)))
    assert rows_in(gathered(chunks, 8 * rows)) == rows_in(growing(chunks, rows)) == wanted
    parts = list(resized(chunks, 8 * rows))
    assert rows_in(parts) == wanted
    assert all(0 < len(part) < 2 * rows for part in parts)


def test_only_neighbours_of_one_schema_are_gathered():
    chunks = [Batch(n=pa.array([value])) for value in (1, 2, "a", 3)]
    assert [chunk.arrow("n").to_pylist() for chunk in gathered(chunks, 999)] == [[1, 2], ["a"], [3]]


def test_a_few_wide_rows_are_cut_apart():
    chunk = Batch(text=pa.array(["x" * 1000] * 10 + [""] * 1000))
    assert max(part.nbytes for part in resized([chunk], 1000)) <= 2000


def test_the_head_asks_for_no_chunk_after_its_rows():
    for rows, asked in ((0, 0), (2, 1), (3, 1), (4, 2), (9, 3)):
        rest = iter(chunks_of([3, 3, 3])[:3])
        assert rows_in(head(rest, rows)) == list(range(rows))
        assert len(list(rest)) == 3 - asked


def test_loads_tell_whether_one_holds_all_the_rows():
    for count, fits in ((0, True), (2, True), (100, False)):
        with in_a_task(memory=6000):
            is_whole, loads = memory_loads(chunks_of([10] * count))
            assert is_whole == fits
            assert rows_in(loads) == list(range(10 * count))
