import pytest

import raymr
from raymr.io.matrices.options import MatrixOptions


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
