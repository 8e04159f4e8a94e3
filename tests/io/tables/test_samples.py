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
