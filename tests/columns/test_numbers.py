import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from raymr.columns.numbers import format_numbers, parse_integers
from raymr.columns.texts import Texts
from raymr.sweep.reference import key_order
from tests.support import KEYS

INTEGERS = st.integers(-(2**63), 2**63 - 1) | st.integers(0, 18).map(lambda n: 10**n)


@settings(max_examples=200)
@given(st.lists(KEYS | INTEGERS.map(str) | st.text("0123456789-:/ ", max_size=21)))
def test_only_canonical_integers_are_parsed(texts):
    values, canonical = parse_integers(Texts.from_bytes(text.encode() for text in texts))
    found = [int(value) if ok else None for value, ok in zip(values, canonical, strict=True)]
    assert found == [int(text) if key_order(text)[0] == 0 else None for text in texts]


@given(st.lists(INTEGERS))
def test_integers_print_as_in_python(values):
    assert format_numbers(np.array(values, np.int64)).tolist() == list(map(str, values))


@given(st.lists(st.floats(allow_nan=False) | st.integers(0, 20).map(lambda n: 10.0**n)))
def test_floats_read_back_exactly_and_as_floats(values):
    texts = format_numbers(np.array(values, float)).tolist()
    assert list(map(float, texts)) == values
    assert not any(text.lstrip("-").isdigit() for text in texts)


def test_complex():
    assert format_numbers(np.array([1.5 + 2j, 3 - 0.5j])).tolist() == ["1.5+2.0j", "3.0-0.5j"]
