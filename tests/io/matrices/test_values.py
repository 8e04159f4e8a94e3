import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from raymr.columns.texts import Texts
from raymr.io.matrices import values


@settings(max_examples=400)
@given(st.lists(st.text("0123456789+-.eE ,x", max_size=6) | st.floats(allow_nan=False).map(repr)))
def test_numbers_are_read_as_python_reads_them(texts):
    def python(text):
        try:
            number = float(text)
        except ValueError:
            return None
        return None if " " in text or (abs(number) == np.inf and "inf" not in text) else number

    numbers, valid = values.numbers(Texts.from_bytes(text.encode() for text in texts))
    assert [n if ok else None for n, ok in zip(numbers, valid, strict=True)] == [
        *map(python, texts)
    ]


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "+", "-", "\u2212", "00"]), st.integers(0, 2**64)),
        min_size=1,
    )
)
def test_whole_numbers_keep_every_digit_or_are_refused(parts):
    texts = [f"{sign}{number}" for sign, number in parts]
    wanted = [int(text.replace("\u2212", "-")) for text in texts]
    for parse in (values.integers, values.indices):
        numbers, valid = parse(Texts.from_bytes(map(str.encode, texts)))
        assert valid.tolist() == [-(2**63) <= number < 2**63 for number in wanted]
        assert numbers[valid].tolist() == [n for n in wanted if -(2**63) <= n < 2**63]
