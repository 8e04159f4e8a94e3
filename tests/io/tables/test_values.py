import datetime as dt

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.io.tables.values import MISFIT, misfits, parse_as

VALUES = {
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): st.datetimes(),
    pa.duration("us"): st.timedeltas(dt.timedelta(-9999), dt.timedelta(9999)),
}


@pytest.mark.parametrize("kind", VALUES, ids=str)
@given(st.data())
def test_what_python_prints_reads_back(kind, data):
    value = data.draw(VALUES[kind])
    assert parse_as(pa.array([str(value), None]), kind).to_pylist() == [value, None]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("1.5", "int8"),
        ("128", "int8"),
        ("0:00:00.5", "duration[s]"),
        ("2026-01-31 00:00:00.5", "timestamp[s]"),
        ("25:00:00", "time64[us]"),
    ],
)
def test_nothing_is_rounded_or_wrapped(text, kind):
    with pytest.raises(MISFIT):
        parse_as(pa.array([text]), pa.type_for_alias(kind))


@given(st.lists(st.sampled_from("12x")))
def test_halving_finds_every_misfit(texts):
    found = misfits(lambda some: list(map(int, some)), texts)
    assert list(found) == [n for n, text in enumerate(texts) if text == "x"]
