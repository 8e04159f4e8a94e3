from itertools import compress, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.texts import SLACK
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import split_fields
from raymr.io.text.rows import Dialect

TABLES = st.lists(st.lists(st.sampled_from(["", "a", "bé"]), min_size=2, max_size=3), min_size=1)


def rows_of(table):
    data = "\n".join(map(",".join, table)).encode()
    block = TextBlock(None, 0, bytearray(data + bytes(SLACK)), len(data))
    return split_fields(block, Dialect(",", ","))


def listed(rows):
    return [rows.fields.tolist()[start:stop] for start, stop in pairwise(rows.offsets)]


@given(TABLES)
def test_columns_and_chosen_rows_are_as_in_lists(table):
    rows, wanted = rows_of(table), [bool(row[0]) for row in table]
    assert rows.column(1).tolist() == [row[1] for row in table]
    assert listed(rows.only(np.array(wanted))) == list(compress(table, wanted))


@given(TABLES)
def test_empty_fields_can_be_left_out(table):
    rows = rows_of(table)
    assert listed(rows.drop_empty_fields()) == [
        list(filter(None, row)) for row in table if any(row)
    ]
    last = [max((n for n, field in enumerate(row, 1) if field), default=0) for row in table]
    assert rows.filled_widths().tolist() == last
