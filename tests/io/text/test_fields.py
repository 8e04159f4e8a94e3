import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from raymr.columns.texts import SLACK
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import split_fields, split_lines, trim_spaces
from raymr.io.text.rows import SPACES, Dialect

WHITE = " \t\v\f\u00a0\u2003\u3000"


def block_of(text):
    data = text.encode()
    return TextBlock(None, 0, bytearray(data + bytes(SLACK)), len(data))


def fields_of(text, dialect):
    rows = split_fields(block_of(text), dialect)
    fields, offsets = rows.fields.tolist(), rows.offsets.tolist()
    return [fields[offsets[row] : offsets[row + 1]] for row in range(len(rows))]


def lines_of(text):
    return [line for line in text.replace("\r", "\n").split("\n") if line.strip()]


@settings(max_examples=300)
@given(st.text(WHITE + 'aé、ḁ"#,\r\n', min_size=1) | st.text(" \t\v\faé\r\n", min_size=60))
def test_white_space_is_as_in_python(text):
    assert fields_of(text, Dialect(SPACES, SPACES, quotes=False)) == [
        *map(str.split, lines_of(text))
    ]
    lines = trim_spaces(split_lines(block_of(text))).tolist()
    assert list(filter(None, lines)) == [line.strip() for line in lines_of(text)]


@settings(max_examples=300)
@given(st.text(' \taé":,、\r\n', min_size=1), st.sampled_from([",", "\t", "::", "、"]))
def test_delimiters_are_as_in_python(text, delimiter):
    wanted = [[field.strip() for field in line.split(delimiter)] for line in lines_of(text)]
    assert fields_of(text, Dialect(delimiter, delimiter, quotes=False)) == wanted


@settings(max_examples=300)
@given(st.lists(st.lists(st.text('a", \né'), min_size=2, max_size=4), min_size=1))
def test_reads_what_the_csv_module_writes(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    assert fields_of(text.getvalue(), Dialect(",", ",", trim=False)) == rows


@settings(max_examples=300)
@given(st.text('a" ,:：，#\t\r\n', min_size=1), st.sampled_from([",", SPACES, ": "]), st.booleans())
def test_any_text_gives_spans_inside_its_block(text, first, last):
    block = block_of(text)
    rows = split_fields(
        block, Dialect(first, ",", comments=True, aliases=(("，", ","), ("：", ":"))), last
    )
    assert (rows.fields.starts <= rows.fields.ends).all()
    assert rows.fields.ends.max(initial=0) <= block.size
    assert (rows.widths > 0).all()


@settings(max_examples=300)
@given(
    st.text("aé ,\t\r\n", min_size=1, max_size=150),
    st.sampled_from(",\t"),
    st.booleans(),
    st.booleans(),
)
def test_a_block_without_quotes_is_cut_as_one_with_them(text, delimiter, trim, blank_lines):
    dialect = Dialect(delimiter, delimiter, trim=trim, blank_lines=blank_lines)
    assert fields_of(text, dialect) == fields_of(f'"x"\n{text}', dialect)[1:]


def test_a_quote_inside_a_name_is_text_and_an_open_one_is_reported():
    assert fields_of('"Big" Joe,6"\n', Dialect(",", ",")) == [['"Big" Joe', '6"']]
    rows = split_fields(block_of('a,b\n"c,d\ne,f\n'), Dialect(",", ","))
    assert len(rows) == 2
    assert rows.unclosed.tolist() == [4]
