import math

import pytest

import raymr
from raymr.io.graphs.options import EdgeOptions
from raymr.io.matrices.options import MatrixOptions
from raymr.io.options import TableOptions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bad_lines": -1}, "max.bad.lines"),
        ({"bad_lines": True}, "names a file"),
        ({"encoding": "utf-9"}, "is unknown"),
        ({"encoding": "hex"}, "is unknown"),
        ({"quote": "'"}, "can only be"),
        ({"escape": "/"}, "only a backslash"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(raymr.InputError, match=message):
        TableOptions(**options)


def test_a_list_of_bad_lines_allows_any_number_unless_one_is_given():
    assert TableOptions().allowed_bad_lines == 0
    assert TableOptions(bad_lines="bad").allowed_bad_lines == math.inf
    assert TableOptions(bad_lines="bad", max_bad_lines=0).allowed_bad_lines == 0


def test_only_columns_given_as_one_text_are_cut_at_commas():
    assert TableOptions(columns="a b, 2").wanted_columns == ["a b", "2"]
    assert TableOptions(columns=["a, b", 2]).wanted_columns == ["a, b", "2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "grid"}, "edges or lists"),
        ({"columns": "a"}, "two ends"),
        ({"columns": "a,b", "layout": "lists"}, "two ends"),
        ({"encoding": "utf-9"}, "is unknown"),
    ],
)
def test_options_that_describe_no_graph_are_refused(options, message):
    with pytest.raises(raymr.InputError, match=message):
        EdgeOptions(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "edges"}, "cells or grid"),
        ({"index_base": 2}, "0 or 1"),
        ({"dtype": "float32"}, "int64 or float64"),
        ({"columns": "a,b"}, "row, column and value"),
        ({"columns": "a,b,c", "layout": "grid"}, "row, column and value"),
    ],
)
def test_options_that_describe_no_matrix_are_refused(options, message):
    with pytest.raises(raymr.InputError, match=message):
        MatrixOptions(**options)
