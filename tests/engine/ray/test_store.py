"""What the store decides by itself, so no Ray runs."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from raymr.base.errors import ShardsLostError
from raymr.engine.ray.overflow import Room


def store_of(size):
    from raymr.engine.ray.store import RayStore

    overflow = SimpleNamespace(room=lambda nbytes: Room(nbytes, "chunk"))
    return RayStore(SimpleNamespace(shared_bytes=size), overflow)


def test_writers_share_what_is_left_of_70_percent_of_a_single_store():
    store = store_of(1600)
    refs = store.claim([object()], [1000], Room(0))
    assert store.room(promised=20, writers=4).nbytes == pytest.approx(25)
    refs.clear()
    assert store.room(promised=20, writers=4).nbytes == 100
    assert store_of(0).room(promised=10**12, writers=4).nbytes == math.inf


def test_just_the_files_that_are_gone_are_named_as_lost():
    store, room = store_of(1600), Room(0, "chunk")
    assert not list(room.fill(np.full(2, n) for n in range(3)))
    refs = store.claim([], [16] * 3, room)
    assert [chunk.tolist() for chunk in store.get(refs)] == [[0, 0], [1, 1], [2, 2]]
    refs[0].delete()
    refs[2].delete()
    with pytest.raises(ShardsLostError) as lost:
        store.get(refs)
    assert lost.value.args == (str(refs[0]), str(refs[2]))
