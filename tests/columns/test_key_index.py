import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from raymr.columns.coded import Coded
from raymr.columns.key_index import KeyIndex, number_groups
from raymr.columns.key_table import ABSENT

VALUES = {
    pa.int8(): [-128, -1, 0, 127],
    pa.int32(): [-(2**30), 7, 2**30 - 1],  # three of these overflow one integer
    pa.int64(): [-(2**63), -1, 0, 5, 10**6, 2**63 - 1],
    pa.uint64(): [0, 1, 2**63, 2**64 - 1],
    pa.bool_(): [False, True],
    pa.float64(): [-0.0, 0.0, 1.5, float("nan"), float("inf")],
    pa.decimal128(30, 2): [Decimal("-0.01"), Decimal(0), Decimal(10**25)],
    pa.date32(): [dt.date(1, 1, 1), dt.date(1970, 1, 1)],
    pa.string(): ["", "0", "7", "007", "é", "a text of more than sixteen bytes"],
    pa.binary(): [b"", b"\0", b"\xfe", b"\xff"],
    pa.list_(pa.int64()): [[], [None], [0], [0, 0]],
}


def random_columns(rng, kinds, null_share):
    rows = rng.choice([0, 1, 40])
    columns = []
    for kind in kinds:
        some = rng.sample(VALUES[kind], rng.randint(1, len(VALUES[kind])))
        values = [None if rng.random() < null_share else rng.choice(some) for _ in range(rows)]
        array = pa.array(values, kind)
        is_coded = kind == pa.string() and rng.random() < 0.5
        columns.append(Coded.of_dictionary(array.dictionary_encode()) if is_coded else array)
    return columns


def keys_of(columns):
    """Both zeros are one key, and so are all NaNs."""
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [tuple(repr(v + 0.0 if isinstance(v, float) else v) for v in row) for row in rows]


@pytest.mark.parametrize("width", [1, 2, 5])
def test_groups_are_numbered_in_the_order_of_their_first_rows(width):
    rng = random.Random(width)
    for _ in range(100):
        columns = random_columns(rng, rng.choices(list(VALUES), k=width), rng.choice([0, 0.2]))
        keys = keys_of(columns)
        distinct = list(dict.fromkeys(keys))
        groups, firsts = number_groups(columns)
        assert groups.tolist() == list(map(distinct.index, keys))
        assert firsts.tolist() == list(map(keys.index, distinct))


@pytest.mark.parametrize("width", [1, 2, 5])
def test_other_rows_find_the_number_of_their_key(width):
    rng = random.Random(width)
    for _ in range(100):
        kinds = rng.choices([*VALUES, pa.int32(), pa.int32(), pa.int32()], k=width)
        held = random_columns(rng, kinds, 0)
        index = KeyIndex(held)
        numbers = dict(zip(keys_of(held), index.numbers.tolist(), strict=True))
        assert sorted(numbers.values()) == list(range(index.size))
        for others in held, random_columns(rng, kinds, 0.1):
            wanted = [numbers.get(key, ABSENT) for key in keys_of(others)]
            assert index.find(others).tolist() == wanted
