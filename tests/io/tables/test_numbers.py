import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.tables.numbers import guessed_type, undressed
from tests.support import KEYS


@given(st.lists(KEYS.filter(lambda own: own not in ("NA", "null")), min_size=1, max_size=2))
def test_integers_are_guessed_just_if_they_print_as_they_were_written(texts):
    def is_plain(text):
        return text.removeprefix("-").isdecimal() and str(int(text)) == text

    wanted = all(is_plain(text) and -(2**63) <= int(text) < 2**63 for text in texts)
    assert (guessed_type(texts) == pa.int64()) == wanted


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([",.", "'.", " .", ".,", "\xa0,"]),
    st.sampled_from(["({})", "{}-", "\u2212{}"]),
)
def test_a_number_as_a_spreadsheet_shows_it(cents, marks, negative):
    text = f"{abs(cents) / 100:,.2f}".translate(str.maketrans(",.", marks))
    text = negative.format(text) if cents < 0 else text
    assert float(undressed(text, decimal_commas=marks[1] == ",")) == cents / 100


@pytest.mark.parametrize("late", ["007", "-01.5", "+4712", "12345678901234567891"])
def test_a_late_value_that_a_float_would_not_give_back_stops_the_run(save, late):
    start = "x\n" + "1.5\n" * 600
    with pytest.raises(raymr.InputError, match="line 602"):
        raymr.read_table(save(f"{start}{late}\n")).collect()
    rows = raymr.read_table(save(f"{start}0\n-0.5\n1e+20\n+inf\nNA\n")).collect()
    assert rows[600:] == [(0,), (-0.5,), (1e20,), (float("inf"),), (None,)]
