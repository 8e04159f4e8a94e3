"""Dense numbers for keys, however many. The driver never holds a key.

Each key goes by hash to a reducer, which numbers it. Keys and numbers keep their order, so neither
needs an address: a sender keeps only a stub, with the partition that each of its keys went to.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.base.units import KB
from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.keys import Keys
from raymr.columns.packed_keys import pack, unpack
from raymr.engine.chunks import concat, runs
from raymr.engine.context import MAX_HOT_KEYS, current, doing, memory
from raymr.engine.shuffle.coordinator import WORTH_SPLITTING, Partitions, ShuffleCoordinator
from raymr.engine.shuffle.mapper import Mapper, Partitioned, buffer_bytes
from raymr.engine.shuffle.partitioners import HashPartitioner, group_rows
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, cut_rows, reduce_tasks, size_of, then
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


class Sent(NamedTuple):
    partitions: Partitions
    stubs: list[Shard]
    splittable_below: float = math.inf


class Numbers(NamedTuple):
    """The numbers of a partition's keys, in their order and counted from `first`."""

    first: int
    shards: list[Shard]


class Packed(NamedTuple):
    """One column of one batch, ready to be sent."""

    keys: Partitioned
    partitions: Array
    counts: Array


@dataclass(frozen=True)
class Sender:
    """The step that sends every column of its batches to be numbered."""

    mapper: Mapper

    def __call__(self, chunks: Iterable[Batch]) -> Iterator[Labelled]:
        batches = ({n: self._pack(keys) for n, keys in c.columns.items()} for c in chunks)
        for buffer in runs(batches, buffer_bytes(memory()), _weight):
            names = list(buffer[0])
            sent = [batch[name] for name in names for batch in buffer]
            stub = Batch(**{name: concat(b[name].partitions for b in buffer) for name in names})
            buffer.clear()
            with doing("shuffle"):
                yield from self.mapper.shards([column.keys for column in sent])
            yield Labelled(Stub(np.sum([column.counts for column in sent], axis=0)), stub)
            sent.clear()

    def _pack(self, keys: Keys) -> Packed:
        with doing("shuffle"):
            partitions, count = self.mapper.partitioner(keys), self.mapper.partitioner.count
            order, cuts = group_rows(partitions, count)
            data, offsets = pack(keys, order)
            narrow = partitions.astype(np.min_scalar_type(count - 1))
            return Packed(Partitioned(data, offsets[cuts]), narrow, np.diff(cuts))


def by_name(partitions: int, depth: int = 0) -> HashPartitioner:
    return HashPartitioner(attrgetter("codes"), partitions, depth)


def sending(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, Sender(mapper))


def _sending_on(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return sending(mapper, then(tasks, _as_batches))


def _weight(batch: dict[str, Packed]) -> int:
    """The keys' bytes, and those of their numbers to come."""
    return sum(column.keys.chunk.nbytes + 4 * len(column.partitions) for column in batch.values())


class Dictionary:
    """Route some tasks' keys `by_name`, through `sending`, and pass the result to `numbered`."""

    def __init__(self, coordinator: ShuffleCoordinator) -> None:
        self.coordinator = coordinator
        self.pages: list[Shard] = []  # batches of `name`, in the order of their numbers
        self.count = 0

    def numbered(self, rounds: list[Sent], depth: int = 0) -> list[list[Task]]:
        """For each `Sent`, tasks that yield its batches again, with numbers in place of keys."""
        sizes = self.coordinator.sizes
        partitions = [shards for sent in rounds for shards in sent.partitions]
        too_large = [
            sizes.partition_limit < size_of(shards) < sent.splittable_below
            for sent in rounds
            for shards in sent.partitions
        ]
        pairs = list(zip(partitions, too_large, strict=True))
        direct = iter(self._number([shards for shards, large in pairs if not large]))
        passed_on = iter(self._pass_on([shards for shards, large in pairs if large], depth + 1))
        replies = (next(passed_on if large else direct) for large in too_large)
        return [_merging(s.stubs, list(islice(replies, len(s.partitions)))) for s in rounds]

    def _number(self, partitions: Partitions) -> list[Numbers]:
        tasks = reduce_tasks(partitions)
        step = partial(_number_keys, self.coordinator.object_bytes(tasks))
        outputs = self.coordinator.stream("number names", then(tasks, step), len(tasks))
        replies = []
        for shards in partitions:
            made = next(outputs) if shards else []
            replies.append(Numbers(self.count, [shard for shard in made if shard.label != PAGE]))
            for page in (shard for shard in made if shard.label == PAGE):
                self.pages.append(page)
                self.count += page.rows
            if self.count > MAX_NAMES:
                raise InputError(f"The graph has over {MAX_NAMES:,} names, which is raymr's limit.")
        return replies

    def _pass_on(self, large: Partitions, depth: int) -> list[Numbers]:
        """A partition that is too large for a reducer sends its keys on, as the first tasks did."""
        if not large:
            return []
        coordinator = self.coordinator
        partitioners = [by_name(coordinator.sizes.parts_needed(own), depth) for own in large]
        parts = coordinator.split(large, partitioners, fuse=_sending_on)
        rounds = [
            Sent(*routed, splittable_below=WORTH_SPLITTING * size_of(whole))
            for routed, whole in zip(parts, large, strict=True)
        ]
        merging = [then(tasks, _as_arrays) for tasks in self.numbered(rounds, depth)]
        return [Numbers(0, shards) for shards in coordinator.run_each("merge numbers", merging)]


def _unpacked(chunks: Iterable[Array]) -> Iterator[Keys]:
    return map(unpack, runs(chunks, STEP_BYTES, len))


def _as_batches(chunks: Iterable[Array]) -> Iterator[Batch]:
    return (Batch(name=keys) for keys in _unpacked(chunks))


def _as_arrays(chunks: Iterable[Batch]) -> Iterator[Array]:
    return (batch.name for batch in chunks)


def _number_keys(object_bytes: int, chunks: Fetched) -> Iterator[Any]:
    """The keys' numbers, and then the page of distinct keys."""
    table = KeyTable(expected=min(chunks.rows // BYTES_PER_NEW_KEY, 2**20))
    numbers = map(table.add, _unpacked(chunks))
    yield from map(concat, runs(numbers, object_bytes, lambda own: own.nbytes))
    names, counts = table.counted()
    busiest = np.flatnonzero(counts >= np.sort(counts)[-MAX_HOT_KEYS:][0])[:MAX_HOT_KEYS]
    current().tally.hot_keys = list(
        zip(names[busiest].tolist(), counts[busiest].tolist(), strict=True)
    )
    yield Labelled(PAGE, Batch(name=names.packed()))


def _merging(stubs: list[Shard], replies: list[Numbers]) -> list[Task]:
    firsts = np.array([reply.first for reply in replies], np.int32)
    counts = np.array([stub.label.counts for stub in stubs]).reshape(-1, len(replies))
    cut = [
        cut_rows(reply.shards, own.tolist()) for reply, own in zip(replies, counts.T, strict=True)
    ]
    tasks: list[Task] = []
    for stub, own, *parts in zip(stubs, counts, *cut, strict=True):
        numbers = list(chain.from_iterable(parts))
        step = partial(_merge, firsts, own)
        tasks.append(Task(f"numbers {len(tasks)}", step, [[stub], numbers], size_of(numbers)))
    return tasks


def _merge(firsts: Array, counts: Array, stub: Fetched, replies: Fetched) -> Iterator[Batch]:
    numbers = concat(map(np.copy, replies))  # a part would keep its whole object in memory
    merged, cursors = {}, np.cumsum(counts) - counts
    for name, partitions in stub[0].columns.items():
        merged[name] = np.empty(len(partitions), np.int32)
        _deal(partitions, numbers, firsts, cursors, merged[name])
    yield Batch(**merged)


@kernel
def _deal(partitions: Array, numbers: Array, firsts: Array, cursors: Out, merged: Out) -> None:
    for row in range(len(partitions)):
        partition = partitions[row]
        merged[row] = firsts[partition] + numbers[np.uint64(cursors[partition])]
        cursors[partition] += 1
