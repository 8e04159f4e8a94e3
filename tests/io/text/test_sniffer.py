import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr


def columns(name, **options):
    return raymr.read_table(name, **options).to_arrow().to_pydict()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"id" "city"\n"r" 5 "New York"\n', {"column_1": ["r"], "id": [5], "city": ["New York"]}),
        ("id;city, state, land\n5;New York\n", {"id": [5], "city, state, land": ["New York"]}),
        ("a,\tb\nx,\t1\n", {"a": ["x"], "b": [1]}),
        ('"town","code",""\n"A","B","x"\n', {"town": ["A"], "code": ["B"], "column_3": ["x"]}),
        ("id,v,\n1,2,\n3,4,\n", {"id": [1, 3], "v": [2, 4]}),
        ("id,,v,\n1,,2,\n3,,4,see\n", {"id": [1, 3], "v": [2, 4], "column_4": [None, "see"]}),
        ("id,\n1,2\n3,4\n", {"id": [1, 3], "column_2": [2, 4]}),
        (",v\n0,2.5\n", {"column_1": [0], "v": [2.5]}),
        ("a,1\nb,2\n", {"column_1": ["a", "b"], "column_2": [1, 2]}),
        ("1,2\n3,4\n", {"column_1": [1, 3], "column_2": [2, 4]}),
        ("?,2020\n3,2021\n", {"column_1": ["?", "3"], "column_2": [2020, 2021]}),
        ("a,true\nb,false\n", {"column_1": ["a", "b"], "column_2": [True, False]}),
        (
            "2026-01-01,a\n2026-01-02,b",
            {"column_1": ["2026-01-01", "2026-01-02"], "column_2": ["a", "b"]},
        ),
        ("id,2019,2020\n1,5,6\n", {"id": [1], "2019": [5], "2020": [6]}),
        ("land,2026-01-01\nNO,5\n", {"land": ["NO"], "2026-01-01": [5]}),
        ('land,"2020"\nNO,5\n', {"land": ["NO"], "2020": [5]}),
        (
            "Source,Bank\n\na,b,c,d\nw,x,y,1\nw,x,y,2\n",
            {"a": ["w"] * 2, "b": ["x"] * 2, "c": ["y"] * 2, "d": [1, 2]},
        ),
    ],
)
def test_the_header_lines_up_with_the_rows(save, text, expected):
    assert columns(save(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "land,2019,2020\nNO,5,6\n",
        "0,1,2\n7,8,9\n",
        "q,1,2,3\nx,7,8,9\n",
        "Ann,unknown,5\nBo,31,6\n",
    ],
)
def test_a_first_row_that_could_be_either_stops_the_run(save, text):
    with pytest.raises(raymr.InputError, match=r"line 1.*header=True or header=False"):
        columns(save(text))
    assert raymr.read_table("in", header=True).count() == 1
    assert raymr.read_table("in", header=False).count() == 2


@given(
    st.sampled_from("\t,;|"),
    st.integers(0, 2),
    st.lists(st.text("a,;|\t", max_size=3), min_size=3, max_size=5),
)
def test_the_delimiter_the_titles_and_the_header_are_found(save, delimiter, titles, texts):
    rows, body = [(number, f"<{text}>") for number, text in enumerate(texts)], io.StringIO()
    csv.writer(body, delimiter=delimiter).writerows(rows)
    table = raymr.read_table(save("A title\n" * titles + f"n{delimiter}text\n" + body.getvalue()))
    assert table.collect() == rows
    assert table.schema.names == ["n", "text"]
    assert table.stats.counters["title lines passed over"] == titles


@pytest.mark.parametrize("read", [raymr.read_table, raymr.read_edges, raymr.read_matrix])
def test_rows_of_empty_fields_are_counted(save, read):
    dataset = read(save("u,v\n1,2\n,\n3,4\n,,\n"))
    assert dataset.collect()
    assert dataset.stats.counters["empty rows passed over"] == 2
