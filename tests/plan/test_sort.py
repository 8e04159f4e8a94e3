import itertools

import pytest

import raymr
from tests.frames import table

ROWS = [(n * 7 % 3, n * 5 % 4, n) for n in range(24)]
KEYS = [(["a"], False), (["a"], True), (["b"], False), (["a", "b"], False)]


def test_a_second_sort_keeps_the_ties_of_the_first():
    data = table(**dict(zip("abn", zip(*ROWS, strict=True), strict=True)))
    for steps in itertools.product(KEYS, repeat=2):
        result, rows = data, list(ROWS)
        for names, reverse in steps:
            result, places = result.sort(names, reverse), list(map("ab".index, names))
            rows.sort(key=lambda row, places=places: [row[n] for n in places], reverse=reverse)
        assert result.take(20) == rows[:20]


def test_whole_rows_are_sorted_by_their_columns_and_so_may_hold_nulls():
    data = table(a=[1, None, 1], b=[2, 3, None])
    assert data.sort().collect() == [(None, 3), (1, None), (1, 2)]
    assert data.top(3).collect() == [(1, 2), (1, None), (None, 3)]


@pytest.mark.parametrize(
    ("names", "message"), [(["l"], "cannot hold 'l'"), (["z"], "no column 'z'")]
)
def test_folders_are_named_by_plain_columns(names, message):
    with pytest.raises(raymr.InputError, match=message):
        table(k=[1], l=[[1]]).write("out", partition_by=names)
