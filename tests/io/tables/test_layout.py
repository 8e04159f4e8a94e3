import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.options import FieldOptions
from raymr.io.storage.listing import files_at
from raymr.io.storage.place import Place
from raymr.io.tables.layout import table_layout


@pytest.mark.parametrize(
    "text", ['"id" "city"\n"1" 5 "New York"\n', "id;city, state, land\n5;New York\n"]
)
def test_the_header_lines_up_with_the_rows(save, text):
    assert raymr.read_table(save(text)).collect()[0][-2:] == (5, "New York")


@given(
    st.sampled_from("\t,;|"),
    st.integers(0, 2),
    st.lists(st.text("a,;|\t", max_size=3), min_size=3, max_size=5),
)
def test_the_delimiter_the_titles_and_the_header_are_found(save, delimiter, titles, texts):
    rows, body = [[str(n), f"<{text}>"] for n, text in enumerate(texts)], io.StringIO()
    csv.writer(body, delimiter=delimiter).writerows(rows)
    top = "A title\n" * titles + f"n{delimiter}text\n"
    layout = table_layout(files_at(Place.of(save(top + body.getvalue())))[0], FieldOptions(), None)
    assert (layout.dialect.first, layout.titles, layout.skip) == (delimiter, titles, len(top))
    assert (layout.names, [row.fields for row in layout.body]) == (["n", "text"], rows)
