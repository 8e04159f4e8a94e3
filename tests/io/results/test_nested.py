import csv
import json

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from raymr.io.results.nested import exact_fields, json_text

TEXT = st.text('a,"\\\n\0é😀', max_size=4)


KIND = pa.struct({'é"': pa.list_(pa.string()), "x": pa.float64(), "b": pa.bool_()})


OBJECTS = st.fixed_dictionaries(
    {
        'é"': st.none() | st.lists(st.none() | TEXT, max_size=3),
        "x": st.none() | st.floats(),
        "b": st.none() | st.booleans(),
    }
)


@given(st.lists(st.none() | OBJECTS, min_size=2, max_size=5), st.integers(0, 1))
def test_json_is_as_python_writes_it(items, start):
    values = pa.array(items, KIND)[start:]
    wanted = [json.dumps(item, ensure_ascii=False) for item in values.to_pylist()]
    assert json_text(values).to_pylist() == wanted


@given(st.lists(st.lists(TEXT, max_size=3), min_size=1))
def test_a_list_is_a_row_of_csv(lists):
    fields = exact_fields(pa.array(lists, pa.list_(pa.string()))).tolist()
    assert list(csv.reader(fields)) == lists
