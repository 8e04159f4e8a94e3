import bisect
import pickle
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.keys import Keys
from raymr.columns.sort_key import by, in_key_order
from raymr.columns.texts import Texts
from raymr.sweep.reference import key_order
from tests.support import KEYS

ANY_KEYS = st.lists(KEYS | st.text("a\0", min_size=1, max_size=20), max_size=50)
KEY_ORDER = by(in_key_order("key"))


def column(keys):
    return Keys.parse(Texts.from_bytes(key.encode() for key in keys))


@given(ANY_KEYS)
def test_keys_come_back_as_written(keys):
    assert pickle.loads(pickle.dumps(column(keys)[::-1])).tolist() == keys[::-1]


@given(ANY_KEYS)
def test_sorting_is_stable_and_in_key_order(keys):
    wanted = sorted(range(len(keys)), key=lambda row: key_order(keys[row]))
    assert KEY_ORDER.argsort(Batch(key=column(keys))).tolist() == wanted


@given(ANY_KEYS, ANY_KEYS)
def test_searching(bounds, keys):
    bounds.sort(key=key_order)
    wanted = [bisect.bisect_right(bounds, key_order(key), key=key_order) for key in keys]
    assert KEY_ORDER.search(Batch(key=column(bounds)), Batch(key=column(keys))).tolist() == wanted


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
