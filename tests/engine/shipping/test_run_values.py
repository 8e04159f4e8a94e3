"""Values that last as long as a run: residents and snapshots."""

import pickle
import tracemalloc

import numpy as np
import pytest

from raymr.base.units import MB
from raymr.engine.settings import Settings
from raymr.engine.shipping.resident import close_residents, residents_of
from raymr.engine.shipping.snapshot import Snapshot


def test_a_value_is_built_once_for_each_run_and_closed_with_it():
    numbers, closed = iter(range(9)), []

    def get(run):
        return residents_of(run).get("key", numbers.__next__, closed.append)

    assert [get(run) for run in ("outer", "inner", "outer", "inner")] == [0, 1, 0, 1]
    close_residents("inner")
    close_residents("inner")
    assert closed == [1]
    assert get("outer") == 0
    close_residents("outer")
    assert closed == [1, 0]


def test_all_are_closed_even_if_one_fails():
    closed = []
    for key, close in (("a", closed.append), ("b", int), ("c", closed.append)):
        residents_of("failing").get(key, key.upper, close)
    with pytest.raises(ValueError, match="'B'"):
        close_residents("failing")
    assert sorted(closed) == ["A", "C"]


@pytest.mark.parametrize("shared", [False, True])
def test_later_changes_do_not_reach_a_snapshot(shared):
    value = {"numbers": np.arange(3), "words": ["a"]}
    snapshot = Snapshot(value, shared)
    value["numbers"][0] = 9
    value["words"].append("b")
    snapshot.load()["words"].append("c")
    for loaded in (snapshot.load(), pickle.loads(pickle.dumps(snapshot)).load()):
        assert loaded["numbers"].tolist() == [0, 1, 2]
        assert loaded["words"] == ["a"]
    assert snapshot.load()["numbers"].flags.writeable != shared


def test_a_large_one_leaves_memory_when_it_retires_and_still_loads():
    value = bytes(range(256)) * (MB // 256)
    tracemalloc.start()
    try:
        snapshot = Snapshot(value)
        before, _ = tracemalloc.get_traced_memory()
        snapshot.retire(Settings())
        assert before - tracemalloc.get_traced_memory()[0] > MB / 2
    finally:
        tracemalloc.stop()
    assert snapshot.load() == value
