import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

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
