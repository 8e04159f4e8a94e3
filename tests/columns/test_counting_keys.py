"""Equal keys, and only those, get one number and one count."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch, as_arrow
from raymr.columns.key_counter import SMALL, KeyCounter
from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.keys import Keys
from raymr.columns.row_keys import from_keys, row_keys
from raymr.columns.texts import Texts
from tests.columns.samples import ANY_KEYS, column

NUMBERS = st.sampled_from([0, 1, -1, SMALL - 1, SMALL, 2**40, -(2**63)]).map(str)
CHUNK = st.lists(NUMBERS, min_size=1) | st.lists(NUMBERS | st.sampled_from(["a", "01"]), min_size=1)
TEXT_VALUES = st.sampled_from([None, "", "0", "00", "-7", "a", "a\0", "\xff"])
NUMBER_VALUES = st.sampled_from([None, 0, -7, 2**63 - 1, -(2**63)])


@given(ANY_KEYS)
def test_first_rows_are_those_of_the_new_keys(keys):
    earlier, later = keys[:3], keys[3:]
    table = KeyTable()
    table.add(column(earlier))
    known = len(table)
    wanted = [later.index(key) for key in dict.fromkeys(later) if key not in earlier]
    assert first_rows(table.add(column(later)), known).tolist() == wanted


def test_a_growing_table_numbers_keys_as_they_come():
    keys = [f"{n % 70_001}{'x' * (n % 3)}" for n in range(400_000)]
    table = KeyTable()
    numbers = np.concatenate([table.add(column(keys[:9])), table.add(column(keys[9:]))])
    distinct, counts = table.counted()
    assert distinct[numbers].tolist() == keys
    assert list(zip(distinct.tolist(), counts, strict=True)) == [*Counter(keys).items()]


def test_equal_hashes_do_not_merge_keys():
    texts = Texts.from_bytes([b"one long key", b"one long kez", b"", b"one long key"])
    assert KeyTable().add(Keys(np.full(4, 5), texts)).tolist() == [0, 1, 2, 0]


@given(st.lists(st.tuples(CHUNK, st.sampled_from([1, 1, 5])), max_size=5))
def test_each_key_comes_once_with_its_count_however_it_arrived(chunks):
    counter = KeyCounter()
    wanted = Counter()
    for keys, times in chunks:
        counts = {"count": np.full(len(keys), times)} if times > 1 else {}
        counter.add(Batch(key=column(keys), **counts))
        wanted.update(keys * times)
    found = []
    for batch in counter.result():
        counts = batch.columns.get("count", [1] * len(batch))
        found += zip(batch.column("key", Keys).tolist(), counts, strict=True)
    assert sorted(found) == sorted(wanted.items())


@pytest.mark.parametrize(
    ("values", "kind"), [(TEXT_VALUES, pa.string()), (NUMBER_VALUES, pa.int64())]
)
@given(st.data())
def test_a_column_is_restored_with_its_nulls_and_empty_texts(values, kind, data):
    wanted = data.draw(st.lists(values, min_size=1))
    keys = row_keys(Batch(k=pa.array(wanted, kind)), ["k"])
    assert as_arrow(from_keys(keys, kind)).to_pylist() == wanted


@given(
    st.lists(st.tuples(TEXT_VALUES, NUMBER_VALUES), min_size=2), st.sampled_from(["s", "n", "sn"])
)
def test_just_the_equal_rows_get_equal_keys_in_any_batch(rows, names):
    texts, numbers = zip(*rows, strict=True)
    batch = Batch(s=pa.array(texts, "string"), n=pa.array(numbers, "int64"))
    table = KeyTable()
    found = [n for part in (batch[:1], batch[1:]) for n in table.add(row_keys(part, names))]
    seen = {}
    assert found == [seen.setdefault(row, len(seen)) for row in batch.pick(names).records()]
