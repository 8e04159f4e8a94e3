"""The two sides of a shuffle, each by itself, and the hash that joins them."""

import os
from itertools import pairwise

import numpy as np
import pytest

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.key_counter import KeyCounter
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from raymr.engine.settings import Settings
from raymr.engine.shuffle.mapper import TRIAL_ROWS, Mapper, combine_chunks
from raymr.engine.shuffle.partitioners import HashPartitioner
from raymr.engine.shuffle.reducer import FETCH_BYTES, Reducer, ShardRef
from raymr.engine.stores.ledger import Ledger
from raymr.engine.stores.spill import SpillFiles
from raymr.engine.stores.store import HeapStore, OnHeap
from raymr.engine.task import Feed, Task, unchanged
from tests.engine.tasks import in_a_task
from tests.support import python


@pytest.mark.parametrize(("distinct", "passed_on"), [(10**6, 0), (10**12, 4)])
def test_combining_stops_when_it_does_not_shrink(task_context, distinct, passed_on):
    draws = np.random.default_rng(0).integers(distinct, size=(4, TRIAL_ROWS))
    chunks = [Batch(key=Keys(words)) for words in draws]
    result = list(combine_chunks(iter(chunks), KeyCounter))
    assert sum(chunk in chunks for chunk in result) == passed_on


@pytest.mark.parametrize("width", [1, 3000])
def test_rows_of_any_width_reach_their_partitions_in_order(task_context, width):
    rows = Batch(n=np.arange(4000), text=Texts.from_bytes([bytes(width)] * 4000))
    partitioner = HashPartitioner(lambda chunk: chunk.numbers("n"), 7)
    found = [[] for _ in range(7)]
    for route, chunk in Mapper(partitioner, MB)([rows[:0], rows[:10], rows[10:]]):
        for number, (start, stop) in enumerate(pairwise(route.offsets), route.first):
            found[number] += chunk.numbers("n")[start:stop].tolist()
    assert found == [rows.numbers("n")[partitioner(rows) == number].tolist() for number in range(7)]


def test_a_mapper_reads_maps_combines_and_partitions(task_context):
    def last_digits(chunks):
        return (Batch(key=Keys(numbers % 10)) for numbers in chunks)

    feed = Feed(lambda: iter([np.arange(50), np.arange(50)]))
    mapper = Mapper(
        HashPartitioner(lambda chunk: chunk.column("key", Keys).codes, 3), MB, KeyCounter
    )
    (task,) = mapper.after([Task("digits", last_digits, [feed])])
    ((route, chunk),) = Mapper.of(task.function).run(task.inputs)
    assert sorted(chunk.records()) == [(str(digit), 10) for digit in range(10)]
    assert len(route.offsets) == 4


def test_without_a_shuffle_a_mapper_only_reads_and_maps(task_context):
    assert Mapper.of(sorted).run([Feed(lambda: iter("ba"))]) == ["a", "b"]


def test_pieces_are_fetched_a_few_at_a_time_and_as_often_as_asked():
    requests, ref = [], OnHeap(np.arange(14))

    def load(refs):
        requests.append(len(refs))
        return [ref.load() for ref in refs]

    pieces = [ShardRef(ref, n, n + 2, FETCH_BYTES // 3) for n in range(0, 14, 2)]
    fetched = Reducer(unchanged, load).merge(pieces)
    with in_a_task():
        assert next(iter(fetched)).tolist() == [0, 1]
        assert requests == [3]
        assert np.concatenate(list(fetched)).tolist() == [*range(14)]
        assert requests == [3, 3, 3, 1]
        assert fetched[5].tolist() == [10, 11]
    assert fetched.rows == 14
    assert fetched.starts.tolist() == [*range(0, 14, 2)]


def test_a_part_of_a_chunk_from_disk_does_not_hold_the_whole():
    chunk = np.arange(1000)
    part = ShardRef(SpillFiles().add(Settings(), chunk), 5, 7, 16).cut(chunk)
    assert part.tolist() == [5, 6]
    assert not np.shares_memory(part, chunk)


def test_a_feed_may_be_read_beside_shards():
    inputs = [Feed(lambda: iter("ab")), [ShardRef(OnHeap("cde"), 1, 3, 2)], []]
    with in_a_task():
        store = HeapStore(Settings(), Ledger())
        found = Reducer(lambda *views: list(map(list, views)), store.get).run(inputs)
    assert found == [["a", "b"], ["de"], []]


@pytest.mark.parametrize("step", [1, 20, 2**16, 2**40])
@pytest.mark.parametrize("count", [7, 20, 256])
def test_regular_keys_spread_evenly(step, count):
    sizes = np.bincount(HashPartitioner(np.asarray, count)(np.arange(1000 * count) * step))
    assert 850 < sizes.min() <= sizes.max() < 1150


def test_a_deeper_hash_splits_a_partition_again():
    keys = np.arange(64_000)
    first = keys[HashPartitioner(np.asarray, 8)(keys) == 0]
    assert np.bincount(HashPartitioner(np.asarray, 8, depth=1)(first)).min() > 850


def test_every_process_agrees():
    code = """
from raymr.columns.keys import Keys, Texts
from raymr.engine.shuffle.partitioners import HashPartitioner
keys = Keys.parse(Texts.from_bytes([b"a", b"7", b"a much longer key"]))
print(HashPartitioner(lambda keys: keys.codes, 1000)(keys))
"""
    first, second = (python(code, env=os.environ | {"PYTHONHASHSEED": s}).stdout for s in "12")
    assert first == second
    assert len(set(first.split())) >= 3
