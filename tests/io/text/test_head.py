import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.storage.listing import files_at
from raymr.io.storage.place import Place
from raymr.io.text.head import Head, find_column, plain_dialect


@given(
    st.lists(st.sampled_from(["", " \t", "# note", "%"]), max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_the_head_starts_below_blank_lines_and_comments(save, lines, end):
    above = "".join(line + end for line in lines)
    head = Head.of(files_at(Place.of(save(f"{above}#N/A,b{end}c,d")))[0], comments=True)
    rows = head.rows(plain_dialect(","))
    assert head.above == above
    assert head.whole
    assert head.skip_to(rows) == len(above)
    assert [row.fields for row in rows] == [["#N/A", "b"], ["c", "d"]]
    assert head.place(rows[1]) == f"in line {len(lines) + 2}"


def test_a_column_is_found_by_its_name_then_in_any_case_then_by_number():
    names = ["id", "ID", "Name", "1"]
    found = [find_column(wanted, names) for wanted in ("ID", "name", "1", "2", "0", "5")]
    assert found == [1, 2, 3, 1, None, None]
    with pytest.raises(raymr.InputError, match="Two columns"):
        find_column("Id", names)


@pytest.mark.parametrize("delimiter", ["", "\n", '"', "x" * 99])
def test_what_cannot_be_a_delimiter(delimiter):
    with pytest.raises(raymr.InputError, match="cannot be"):
        plain_dialect(delimiter)
