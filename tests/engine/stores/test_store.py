import numpy as np

from raymr.engine.settings import Settings
from raymr.engine.stores.store import HeapStore, Ledger


def test_chunks_go_to_disk_beyond_half_of_memory_until_others_are_dropped():
    store = HeapStore(Settings(memory=3200), Ledger())
    refs = [store.put(np.full(100, n)) for n in range(4)]
    assert [ref.on_disk for ref in refs] == [False, False, True, True]
    assert [chunk.tolist() for chunk in store.get(refs[::-1])] == [[n] * 100 for n in (3, 2, 1, 0)]
    del refs[0]
    refs += [store.put(np.full(100, n)) for n in range(2)]
    assert [ref.on_disk for ref in refs[-2:]] == [False, True]
