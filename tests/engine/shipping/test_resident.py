import pytest

from raymr.engine.shipping.resident import close_residents, residents_of


def test_a_value_is_built_once_for_each_run_and_closed_with_it():
    numbers, closed = iter(range(9)), []

    def get(run):
        return residents_of(run).get("key", numbers.__next__, closed.append)

    assert [get(run) for run in ("outer", "inner", "outer", "inner")] == [0, 1, 0, 1]
    close_residents("inner"), close_residents("inner")
    assert (closed, get("outer")) == ([1], 0)
    close_residents("outer")
    assert closed == [1, 0]


def test_all_are_closed_even_if_one_fails():
    closed = []
    for key, close in (("a", closed.append), ("b", int), ("c", closed.append)):
        residents_of("failing").get(key, key.upper, close)
    with pytest.raises(ValueError, match="'B'"):
        close_residents("failing")
    assert sorted(closed) == ["A", "C"]
