import pytest

from raymr.records.checksums import checksum
from raymr.records.chunk import batched

ROWS = [(1, "a"), (2, "b")]


@pytest.mark.parametrize(
    ("before", "after", "alike"),
    [
        (ROWS, ROWS, (True, True)),
        (ROWS, ROWS[::-1], (True, False)),
        ([{1}, {2}], [{1}, {3}], (True, False)),
        (ROWS, [(1, "b"), (2, "a")], (False, False)),
    ],
)
def test_plain_values_count_in_any_order_and_the_whole_in_its_own(before, after, alike):
    first, second = (checksum(*batched(own)) for own in (before, after))
    assert (first.plain == second.plain, first.whole == second.whole) == alike
