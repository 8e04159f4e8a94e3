"""Dense numbers for keys, however many. The driver never holds a key.

Each key goes by hash to a reducer, which numbers it. The numbers come back in the order in which
the keys went, so a sender need keep only a stub: the partition that each of its keys went to.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.base.units import KB
from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.keys import Keys
from raymr.columns.packed_keys import pack, unpack
from raymr.engine.chunks import concat, runs
from raymr.engine.context import MAX_HOT_KEYS, current, doing, memory
from raymr.engine.shuffle.coordinator import Partitions, Routed, ShuffleCoordinator
from raymr.engine.shuffle.mapper import Mapper, Partitioned, buffer_bytes
from raymr.engine.shuffle.partitioners import HashPartitioner, group_rows
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, cut_rows, reduce_tasks, rows_of, size_of, then
from raymr.kernels.compiled import Array, Out, kernel

MAX_NAMES = 2**31 - 1
PAGE = "page"
# This many bytes of packed keys still fit the CPU's cache once they are unpacked.
STEP_BYTES = 256 * KB
# A first guess at a table's size: keys of 12 bytes that each come four times.
BYTES_PER_NEW_KEY = 48


class Stub(NamedTuple):
    """Labels a batch of partition numbers with how often each comes."""

    counts: Array


class Numbers(NamedTuple):
    """The numbers of a partition's keys, in their order and counted from `first`."""

    first: int
    shards: list[Shard]


# The numbers for each partition, which is known by its shards.
Replies = dict[tuple[Shard, ...], Numbers]


class Packed(NamedTuple):
    """One column of one batch, ready to be sent."""

    keys: Partitioned
    partitions: Array
    counts: Array


class Outgoing(NamedTuple):
    keys: dict[str, Packed]
    stub: Batch


@dataclass(frozen=True)
class Sender:
    """The step that sends its batches' keys to be numbered. Weights stay in the stub."""

    mapper: Mapper

    def __call__(self, chunks: Iterable[Batch]) -> Iterator[Labelled]:
        for buffer in runs(map(self._pack_keys, chunks), buffer_bytes(memory()), _weight):
            sent = [batch.keys[name] for name in buffer[0].keys for batch in buffer]
            stub = concat(batch.stub for batch in buffer)
            buffer.clear()
            with doing("shuffle"):
                yield from self.mapper.routed_chunks([column.keys for column in sent])
            yield Labelled(Stub(np.sum([column.counts for column in sent], axis=0)), stub)
            sent.clear()

    def _pack_keys(self, chunk: Batch) -> Outgoing:
        keys = {n: self._pack(c) for n, c in chunk.columns.items() if isinstance(c, Keys)}
        return Outgoing(keys, chunk.replace(**{name: keys[name].partitions for name in keys}))

    def _pack(self, keys: Keys) -> Packed:
        with doing("shuffle"):
            count = self.mapper.partitioner.count
            partitions = self.mapper.partitioner(keys)
            order, cuts = group_rows(partitions, count)
            data, offsets = pack(keys, order)
            narrow = partitions.astype(np.min_scalar_type(count - 1))
            return Packed(Partitioned(data, offsets[cuts]), narrow, np.diff(cuts))


def by_name(partitions: int, depth: int = 0) -> HashPartitioner:
    return HashPartitioner(attrgetter("codes"), partitions, depth)


def send_keys(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, Sender(mapper))


def _send_keys_on(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return send_keys(mapper, then(tasks, _as_batches))


def _weight(batch: Outgoing) -> int:
    """The bytes of the keys, of their numbers to come, and of the stub."""
    columns = batch.keys.values()
    return batch.stub.nbytes + sum(c.keys.chunk.nbytes + 4 * len(c.partitions) for c in columns)


class Dictionary:
    """Route some tasks' keys `by_name`, through `send_keys`, and pass the result to `number`."""

    def __init__(self, coordinator: ShuffleCoordinator) -> None:
        self.coordinator = coordinator
        self.pages: list[Shard] = []  # batches of `name`, in the order of their numbers
        self.count = 0

    def number(self, sent: Routed) -> list[Task]:
        """Tasks that yield the batches that were sent again, with numbers in place of keys.

        A partition that is too large for a reducer sends its keys on, as the first tasks did. The
        numbers come back the same way, so the splits are undone from the last to the first.
        """
        coordinator = self.coordinator
        splits: list[tuple[Partitions, list[Routed]]] = []

        def send_on(large: Partitions) -> list[Partitions]:
            counts = map(coordinator.sizes.parts_needed, large)
            partitioners = [by_name(count, depth=len(splits) + 1) for count in counts]
            sent_on = coordinator.split(large, partitioners, fuse=_send_keys_on)
            splits.append((large, sent_on))
            return [routed.partitions for routed in sent_on]

        replies = self._number_partitions(coordinator.within_memory(sent.partitions, send_on))
        for large, sent_on in reversed(splits):
            merges = [then(_merge_tasks(routed, replies), _as_arrays) for routed in sent_on]
            merged = coordinator.run_each("merge numbers", merges)
            for partition, shards in zip(large, merged, strict=True):
                replies[tuple(partition)] = Numbers(0, shards)
        return _merge_tasks(sent, replies)

    def _number_partitions(self, partitions: Partitions) -> Replies:
        tasks = reduce_tasks(partitions)
        step = partial(_number_keys, self.coordinator.object_bytes(tasks))
        outputs = self.coordinator.stream("number names", then(tasks, step), len(tasks))
        replies: Replies = {}
        for partition in partitions:
            made = next(outputs) if partition else []
            numbers = [shard for shard in made if shard.label != PAGE]
            pages = [shard for shard in made if shard.label == PAGE]
            replies[tuple(partition)] = Numbers(self.count, numbers)
            self.pages += pages
            self.count += rows_of(pages)
            if self.count > MAX_NAMES:
                raise InputError(f"The graph has over {MAX_NAMES:,} names, which is raymr's limit.")
        return replies


def _unpack_keys(chunks: Iterable[Array]) -> Iterator[Keys]:
    return map(unpack, runs(chunks, STEP_BYTES, len))


def _as_batches(chunks: Iterable[Array]) -> Iterator[Batch]:
    return (Batch(name=keys) for keys in _unpack_keys(chunks))


def _as_arrays(chunks: Iterable[Batch]) -> Iterator[Array]:
    return (batch.numbers("name") for batch in chunks)


def _number_keys(object_bytes: int, chunks: Fetched) -> Iterator[Array | Labelled]:
    """The keys' numbers, and then the page of distinct keys."""
    table = KeyTable(expected=min(chunks.rows // BYTES_PER_NEW_KEY, 2**20))
    numbers = map(table.add, _unpack_keys(chunks))
    yield from map(concat, runs(numbers, object_bytes, lambda array: array.nbytes))
    names, counts = table.counted()
    busiest = np.flatnonzero(counts >= np.sort(counts)[-MAX_HOT_KEYS:][0])[:MAX_HOT_KEYS]
    current().tally.hot_keys = list(
        zip(names[busiest].tolist(), counts[busiest].tolist(), strict=True)
    )
    yield Labelled(PAGE, Batch(name=names.packed()))


def _merge_tasks(sent: Routed, replies: Replies) -> list[Task]:
    """A task for each stub, which takes its share of each partition's numbers."""
    stubs = sent.kept
    answers = [replies[tuple(partition)] for partition in sent.partitions]
    firsts = np.array([answer.first for answer in answers], np.int32)
    counts = np.array([stub.label.counts for stub in stubs]).reshape(-1, len(answers))
    shares = [
        cut_rows(answer.shards, by_stub.tolist())
        for answer, by_stub in zip(answers, counts.T, strict=True)
    ]
    tasks: list[Task] = []
    for stub, by_partition, *parts in zip(stubs, counts, *shares, strict=True):
        numbers = list(chain.from_iterable(parts))
        step = partial(_merge_numbers, firsts, by_partition)
        tasks.append(Task(f"numbers {len(tasks)}", step, [[stub], numbers], size_of(numbers)))
    return tasks


def _merge_numbers(
    firsts: Array, counts: Array, stub: Fetched, replies: Fetched
) -> Iterator[Batch]:
    numbers = concat(map(np.copy, replies))  # a part would keep its whole object in memory
    cursors = np.cumsum(counts) - counts
    batch = stub[0]
    merged = {name: np.empty(len(batch), np.int32) for name in batch.names if name != "value"}
    for name, column in merged.items():
        _deal(batch.numbers(name), numbers, firsts, cursors, column)
    yield batch.replace(**merged)


@kernel
def _deal(partitions: Array, numbers: Array, firsts: Array, cursors: Out, merged: Out) -> None:
    for row in range(len(partitions)):
        partition = partitions[row]
        merged[row] = firsts[partition] + numbers[np.uint64(cursors[partition])]
        cursors[partition] += 1
