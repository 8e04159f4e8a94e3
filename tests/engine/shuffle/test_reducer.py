import numpy as np

from raymr.engine.settings import Settings
from raymr.engine.shuffle.reducer import FETCH_BYTES, Fetched, Piece, Reducer
from raymr.engine.stores.spill import SpillFiles
from raymr.engine.stores.store import HeapStore, Ledger, OnHeap
from raymr.engine.task import Feed
from tests.engine.tasks import in_a_task


def test_pieces_are_fetched_a_few_at_a_time_and_as_often_as_asked():
    requests, ref = [], OnHeap(np.arange(14))

    def load(refs):
        requests.append(len(refs))
        return [own.load() for own in refs]

    pieces = [Piece(ref, n, n + 2, FETCH_BYTES // 3) for n in range(0, 14, 2)]
    fetched = Fetched(pieces, Reducer(load))
    with in_a_task():
        assert (next(iter(fetched)).tolist(), requests) == ([0, 1], [3])
        assert (np.concatenate(list(fetched)).tolist(), requests) == ([*range(14)], [3, 3, 3, 1])
        assert fetched[5].tolist() == [10, 11]
    assert (fetched.rows, fetched.starts.tolist()) == (14, [*range(0, 14, 2)])


def test_a_part_of_a_chunk_from_disk_does_not_hold_the_whole():
    chunk = np.arange(1000)
    part = Piece(SpillFiles().add(Settings(), chunk), 5, 7, 16).cut(chunk)
    assert part.tolist() == [5, 6]
    assert not np.shares_memory(part, chunk)


def test_a_feed_may_be_read_beside_shards():
    inputs = [Feed(lambda: iter("ab")), [Piece(OnHeap("cde"), 1, 3, 2)], []]
    with in_a_task():
        found = Reducer(HeapStore(Settings(), Ledger()).get)(
            lambda *views: list(map(list, views)), inputs
        )
    assert found == [["a", "b"], ["de"], []]
