import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch, as_arrow
from raymr.columns.key_table import KeyTable
from raymr.columns.row_keys import from_keys, row_keys

TEXTS = st.sampled_from([None, "", "0", "00", "-7", "a", "a\0", "\xff"])
NUMBERS = st.sampled_from([None, 0, -7, 2**63 - 1, -(2**63)])


@pytest.mark.parametrize(("values", "kind"), [(TEXTS, pa.string()), (NUMBERS, pa.int64())])
@given(st.data())
def test_a_column_is_restored_with_its_nulls_and_empty_texts(values, kind, data):
    wanted = data.draw(st.lists(values, min_size=1))
    keys = row_keys(Batch(k=pa.array(wanted, kind)), ["k"])
    assert as_arrow(from_keys(keys, kind)).to_pylist() == wanted


@given(st.lists(st.tuples(TEXTS, NUMBERS), min_size=2), st.sampled_from(["s", "n", "sn"]))
def test_just_the_equal_rows_get_equal_keys_in_any_batch(rows, names):
    texts, numbers = zip(*rows, strict=True)
    batch, table = Batch(s=pa.array(texts, "string"), n=pa.array(numbers, "int64")), KeyTable()
    found = [n for part in (batch[:1], batch[1:]) for n in table.add(row_keys(part, names))]
    seen = {}
    assert found == [seen.setdefault(row, len(seen)) for row in batch.pick(names).records()]
