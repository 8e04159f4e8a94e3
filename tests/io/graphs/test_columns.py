import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.graphs.columns import pick_columns


def edges(input, **options):
    return sorted(f"{a}>{b}" for a, b in raymr.read_edges(input, **options))


@pytest.mark.parametrize("other", [["b", "a", "w"], ["a", "w", "b"]])
def test_parts_with_their_columns_in_another_order(other):
    table = pa.table({"a": [1], "b": [2], "w": [9]})
    pq.write_table(table, "0"), pq.write_table(table.select(other), "1")
    with pytest.raises(raymr.InputError, match="columns="):
        edges(["0", "1"])
    assert edges(["0", "1"], columns="a,b") == ["1>2"] * 2


@given(st.permutations(["Weight", "Parent (name)", "child_id", "Unnamed: 0"]))
def test_known_names_are_found_in_any_order(names):
    assert [names[n] for n in pick_columns("in", names, [])] == ["child_id", "Parent (name)"]


@pytest.mark.parametrize(
    "names", [["a"], ["index", "a", "b"], ["1", "2", "3", "4"], ["from", "to", "to_id"]]
)
def test_columns_that_leave_the_ends_in_doubt_are_refused(names):
    with pytest.raises(raymr.InputError, match="Name the two"):
        pick_columns("in", names, [])


def test_a_third_column_is_passed_over_only_if_its_name_is_known(save):
    assert edges(pa.table({"weight": [9], "citing": [1], "cited": [2]})) == ["1>2"]
    citations = raymr.from_arrow({"year": [2020], "citing": [1], "cited": [2]})
    for input in citations, citations.apply(lambda row: row), save("year,citing,cited\n2020,1,2\n"):
        with pytest.raises(raymr.InputError, match="columns="):
            edges(input)
        assert edges(input, columns="citing,cited") == ["1>2"]
