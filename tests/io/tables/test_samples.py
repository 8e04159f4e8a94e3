import pyarrow as pa
import pytest

import raymr


@pytest.mark.parametrize("text", ["x", "007", '"8"'])
@pytest.mark.parametrize("order", [1, -1])
def test_text_against_numbers_in_delimited_files(save, text, order):
    files = [save("id,v\n7,1\n", "a.csv"), save(f"id,v\n{text},2\n", "b.csv")][::order]
    with pytest.raises(raymr.InputError, match=r"numbers in a\.csv, but .* in b\.csv.*types="):
        raymr.read_table(files).count()
    assert sorted(raymr.read_table(files, types={"id": str}).select("id")) == sorted(
        [("7",), (text.strip('"'),)]
    )


def test_ids_too_long_for_a_float_do_not_widen(save):
    files = [save("id,v\n1,1\n", "a.csv"), save("id,v\n3,1.5\n4,1234567890123456\n", "b.csv")]
    with pytest.raises(raymr.InputError, match="'1234567890123456' in b"):
        raymr.read_table(files).count()
    assert raymr.read_table(files, columns=["id"]).count() == 3


def test_a_file_without_values_goes_with_any_type(save):
    files = [
        save(f"a,b\n{rows}", f"{n}.csv") for n, rows in enumerate(["", "NA,1", "inf,2", "5,3"])
    ]
    assert raymr.read_table(files).collect() == [(None, 1), (float("inf"), 2), (5.0, 3)]


def test_the_parts_of_one_result_may_differ():
    raymr.from_items([(1, 1), ("x", 2)]).write("out", parts=2)
    assert raymr.read_table("out").collect() == [("1", 1), ("x", 2)]


@pytest.mark.parametrize("rows", ["1,2.5\n2,4\nTotal,6.5\n", "a,4\nb,2\nSUM:,6\n"])
def test_a_row_of_totals_stops_the_run(save, rows):
    with pytest.raises(raymr.InputError, match="row of totals"):
        raymr.read_table(save(f"id,v\n{rows}")).count()
    assert raymr.read_table("in", types={"id": str}).count() == 3
    assert (
        raymr.read_table(save("id,word,n,errors\n1,an,1,0\n2,the,2,0\n3,total,9,0\n")).count() == 3
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", ["$12.5", "-$7", "NA", '"$1,200"']),
        ("price", ["12", "7 €", ""]),
        ("share", ["12%", "0.5 %"]),
        ("weight (kg)", ["12 kg", "7 kg"]),
    ],
)
def test_numbers_with_a_unit_stop_the_run(save, name, values):
    save(f"id,{name}\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values)))
    with pytest.raises(raymr.InputError, match=r"numbers with a unit.*types="):
        raymr.read_table("in").count()
    assert raymr.read_table("in", columns=["id"]).count() == len(values)
    assert raymr.read_table("in", types={name: str}).take(1) == [(0, values[0])]


def test_a_number_in_brackets_stops_only_a_run_that_reads_it(save):
    save("id,balance\na,(7)\nb,12\nc,3\n")
    with pytest.raises(raymr.InputError, match=r"has numbers, but also '\(7\)'"):
        raymr.read_table("in").count()
    assert raymr.read_table("in", columns=["id"]).collect() == [("a",), ("b",), ("c",)]


@pytest.mark.parametrize("values", [["5 May", "6 May"], ["$5", "free"], ['"$5"', '"$6"']])
def test_other_text_with_numbers_in_it_is_text(save, values):
    table = raymr.read_table(save("id,note\n1,{}\n2,{}\n".format(*values)))
    assert [row.note for row in table] == [value.strip('"') for value in values]


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize(
    ("top", "column"), [("id,name,amount\n,,$", "amount"), ("Who,,Values\n-,name,amount", "Who")]
)
def test_a_second_line_of_header_stops_the_run(save, top, column, delimiter):
    save(f"{top}\n1,Ann,12.5\n2,Bo,7\n".replace(",", delimiter))
    with pytest.raises(raymr.InputError, match=rf"line 2: .* a second header.*'{column}': str"):
        raymr.read_table("in").count()
    names = top.split("\n")[0].split(",")
    assert raymr.read_table("in", types=dict.fromkeys(names, str)).count() == 3
    skipping = raymr.read_table("in", types=dict.fromkeys(names[::2], float), max_bad_lines=1)
    assert skipping.collect() == [(1, "Ann", 12.5), (2, "Bo", 7)]


@pytest.mark.parametrize("delimiter", ["\t", "|"])
def test_decimal_commas_without_semicolons_need_a_type(save, delimiter):
    save("id v w\n1 12,5 0,5\n2 7 1\n3 1,250 2\n".replace(" ", delimiter))
    with pytest.raises(raymr.InputError, match=r"'v' has values such as '12,5'.*float"):
        raymr.read_table("in").count()
    as_floats = raymr.read_table("in", types={"v": float})
    assert as_floats.collect() == [(1, 12.5, 0.5), (2, 7, 1), (3, 1.25, 2)]
    assert raymr.read_table("in", types={"v": str, "w": str}).take(1) == [(1, "12,5", "0,5")]


def test_a_first_row_with_a_number_is_data(save):
    assert raymr.read_table(save("id,grade\n1,A\n2,3\n3,4\n")).take(1) == [(1, "A")]


@pytest.mark.parametrize("path", ["out.csv", "out.tsv", "out"])
def test_such_text_reads_back_from_a_result(path):
    table = pa.table({"price": ["$5", "6%", "7 €"], "kg": ["5 kg"] * 3, "code": ["x", "1", "2"]})
    table = table.append_column("pair", [["1,5", "2,25", "3,4"]])
    raymr.from_arrow(table).write(path)
    assert raymr.read_table(path).to_arrow().to_pydict() == table.to_pydict()
