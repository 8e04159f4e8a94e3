import pickle
import tracemalloc

import numpy as np
import pytest

from raymr.base.units import MB
from raymr.engine.settings import Settings
from raymr.engine.shipping.snapshot import Snapshot


@pytest.mark.parametrize("shared", [False, True])
def test_later_changes_do_not_reach_a_snapshot(shared):
    value = {"numbers": np.arange(3), "words": ["a"]}
    snapshot = Snapshot(value, shared)
    value["numbers"][0] = 9
    value["words"].append("b"), snapshot.load()["words"].append("c")
    for loaded in (snapshot.load(), pickle.loads(pickle.dumps(snapshot)).load()):
        assert (loaded["numbers"].tolist(), loaded["words"]) == ([0, 1, 2], ["a"])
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
