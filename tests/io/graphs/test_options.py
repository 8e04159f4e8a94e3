import pytest

import raymr
from raymr.io.graphs.options import EdgeOptions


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
