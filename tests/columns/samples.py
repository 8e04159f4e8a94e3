"""Columns for the tests of this folder."""

from hypothesis import strategies as st

from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from tests.support import KEYS

ANY_KEYS = st.lists(KEYS | st.text("a\0", min_size=1, max_size=20), max_size=50)


def texts_of(values):
    return Texts.from_bytes(value.encode() for value in values)


def column(keys):
    return Keys.parse(texts_of(keys))
