from collections import Counter

import numpy as np
from hypothesis import given

from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from tests.columns.samples import ANY_KEYS, column


@given(ANY_KEYS)
def test_first_rows_are_those_of_the_new_keys(keys):
    table, earlier, later = KeyTable(), keys[:3], keys[3:]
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
