import math

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from tests.support import KEYS


def column(save, values, delimiter="\t", **options):
    text = f"id{delimiter}v\n" + "".join(f"r{delimiter}{value}\n" for value in values)
    return raymr.read_table(save(text), **options).to_arrow()["v"]


@given(st.lists(KEYS.filter(lambda key: key not in ("NA", "null")), min_size=1, max_size=2))
def test_integers_are_guessed_just_if_they_print_as_they_were_written(save, texts):
    def is_plain(text):
        return text.removeprefix("-").isdecimal() and str(int(text)) == text

    wanted = all(is_plain(text) and -(2**63) <= int(text) < 2**63 for text in texts)
    assert (column(save, texts, header=True, quote=None).type == pa.int64()) == wanted


@pytest.mark.parametrize(
    ("values", "delimiter", "expected"),
    [
        (["1.", "2", "1e-5", "+0.5", "-inf"], "\t", [1.0, 2.0, 1e-5, 0.5, -math.inf]),
        (["true", "FALSE", "NA"], "\t", [True, False, None]),
        (["1.5", "#DIV/0!", "#REF!"], "\t", [1.5, None, None]),
        (["1,200.25", "3"], "\t", [1200.25, 3.0]),
        (["1.200,25", "3,5", "1.000"], "\t", [1200.25, 3.5, 1000.0]),
        (["1,674,306", "1,200"], "\t", [1674306, 1200]),
        (["1.674.306", "950"], ";", [1674306, 950]),
        (['"1,674,306"', "950"], ",", [1674306, 950]),
        (["1,200", "950"], ";", [1.2, 950.0]),
        (["1.200", "950"], ";", [1.2, 950.0]),
    ],
)
def test_numbers_as_people_write_them(save, values, delimiter, expected):
    assert repr(column(save, values, delimiter).to_pylist()) == repr(expected)


@pytest.mark.parametrize(
    "values",
    [
        ["1,200", "950"],
        ["1,200", "1.200"],
        ["2,3", "4"],
        ["1.5", "007"],
        ["1.5", "+47"],
        ["1.5", "9" * 17],
        ["nan"],
        ["true", "1"],
    ],
)
def test_a_column_with_two_readings_or_none_stays_text(save, values):
    assert column(save, values).to_pylist() == values


def test_a_point_may_group_thousands_where_other_columns_have_decimal_commas(save):
    assert raymr.read_table(save("a;b\n1,5;1.234\n")).collect() == [(1.5, "1.234")]
    assert raymr.read_table("in", types={"b": int}).collect() == [(1.5, 1234)]


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([",.", "'.", " .", ".,", "\xa0,"]),
    st.sampled_from(["{}", "${}", "{} €", "{}%"]),
    st.sampled_from(["({})", "{}-", "\u2212{}"]),
)
def test_a_column_that_is_said_to_be_numbers_may_be_dressed(save, cents, marks, unit, negative):
    text = unit.format(f"{abs(cents) / 100:,.2f}".translate(str.maketrans(",.", marks)))
    text = negative.format(text) if cents < 0 else text
    delimiter = ";" if marks[1] == "," else "\t"
    assert column(save, [text], delimiter, types={"v": float}).to_pylist() == [cents / 100]


@pytest.mark.parametrize("path", ["out.csv", "out.tsv", "out"])
@pytest.mark.parametrize(
    "text", ["$5", "1,5", "1,200.25", "1.200,25", "1.", "1e-5", "True", "NA", "nan", "#REF!"]
)
def test_text_that_looks_like_a_value_reads_back_as_text(path, text):
    raymr.from_arrow({"id": [1], "v": [text]}).write(path)
    assert raymr.read_table(path).collect() == [(1, text)]
