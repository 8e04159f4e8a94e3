from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"field": 2, "delimiter": ";"}, lambda a, b: b),
        ({"regex": r"^(\w*);"}, lambda a, b: a),
        ({"regex": r";\d+"}, lambda a, b: f";{b}" if b.isdecimal() else ""),
    ],
    ids=["field", "group", "match"],
)
@settings(max_examples=10)
@given(
    st.lists(st.tuples(st.sampled_from(["", "a", "é"]), st.sampled_from(["", "7", "07", "b c"])))
)
def test_each_line_below_the_header_gives_its_key_unless_that_is_empty(save, options, key, rows):
    name = save("\n".join(map(";".join, [("top", "1"), *rows])))
    wanted = Counter(filter(None, (key(*row) for row in rows)))
    assert dict(raymr.topk(name, header=True, **options).collect()) == wanted
