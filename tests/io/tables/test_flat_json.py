import json
from contextlib import suppress

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.io.tables.flat_json import flat_columns

FIELDS = {
    "n": st.integers(-(2**63), 2**63 - 1),
    "a longer name": st.floats(allow_nan=False, allow_infinity=False),
    "a longer name é": st.text('a"\\\n,}é😀'),
    "b": st.booleans(),
}
TYPES = dict(zip(FIELDS, [pa.int64(), pa.float64(), pa.string(), pa.bool_()], strict=True))
OBJECTS = st.fixed_dictionaries(
    {}, optional={name: st.none() | values for name, values in FIELDS.items()}
)


def columns_of(lines):
    return flat_columns(Texts.from_bytes(map(str.encode, lines)), list(FIELDS), TYPES)


@given(
    st.lists(OBJECTS.filter(bool), min_size=1, max_size=5),
    st.sampled_from([(",", ":"), (" , ", " : ")]),
)
def test_usual_lines_need_no_other_parser(items, separators):
    found = columns_of(
        json.dumps(item, ensure_ascii=False, separators=separators) for item in items
    )
    wanted = {name: [item.get(name) for item in items] for name in FIELDS}
    assert {name: column.to_pylist() for name, column in found.items()} == wanted


@pytest.mark.parametrize(
    "line",
    [
        '{"new": 1}',
        '{"n": [1]}',
        '{"n": "1"}',
        '{"n": true}',
        '{"n": 01}',
        '{"n": 1,}',
        f'{{"n": {2**63}}}',
    ],
)
def test_anything_else_is_left_to_them(line):
    with suppress(*MISFIT):
        assert columns_of(['{"n": 1}', line]) is None
