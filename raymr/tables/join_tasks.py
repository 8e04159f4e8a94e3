"""Bringing a join's sides together: by broadcast, by shuffle, or where they are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.hashing import HashOf
from raymr.columns.lanes import null_lane
from raymr.engine.shuffle.coordinator import WORTH_SPLITTING, Partitions, ShuffleCoordinator
from raymr.engine.shuffle.partitioners import Hash, HashPartitioner, Placement
from raymr.engine.shuffle.sizes import MIN_PARTITION_BYTES
from raymr.engine.task import Shard, Task, cut_evenly, size_of, then
from raymr.kernels.compiled import Array
from raymr.tables.join import LEFT, RIGHT, Join, JoinStep

# Looking keys up in more than this misses the CPU's cache, and costs more than a shuffle does...
CACHED_BYTES = 8 * MB
# ...unless the other side is this many times as large, which no network should have to carry.
LOPSIDED = 100
# A partition of this many times the mean holds a hot key.
HOT = 1.5

Pair = Sequence[list[Shard]]


class Side(NamedTuple):
    """With a `placement`, the tasks are the partitions of an earlier shuffle by the join's key."""

    tasks: list[Task]
    placement: Placement | None

    @property
    def size(self) -> int:
        return sum(task.size for task in self.tasks)


class Joined(NamedTuple):
    """After a broadcast, the tasks are still those of the `streamed` side."""

    tasks: list[Task]
    placement: Placement | None = None
    streamed: int | None = None


def join_tasks(coordinator: ShuffleCoordinator, join: Join, sides: Sequence[Side]) -> Joined:
    """The side that may be broadcast goes first, so that its true size can decide."""
    placed = [side for side in sides if side.placement]
    placement = max(placed, key=lambda side: side.size).placement if placed else None
    sizes = [side.size for side in sides]
    count = coordinator.sizes.join_partition_count(sum(sizes), min(sizes))
    count = placement.buckets if placement else count
    first = min((RIGHT, LEFT), key=lambda side: (join.judges(side), sizes[side]))
    in_place = [bool(placement) and side.placement == placement for side in sides]

    def partitions(side: int, tasks: list[Task]) -> Partitions:
        if in_place[side]:
            return coordinator.store("keep partitions", tasks)
        partitioner = HashPartitioner(_hash(join, side), count)
        buckets = coordinator.route("shuffle for join", tasks, partitioner)
        return _merged(buckets, placement.starts) if placement else buckets

    def fits_broadcast(size: int) -> bool:
        most = min(coordinator.sizes.partition_limit, max(CACHED_BYTES, other.size // LOPSIDED))
        return size <= most and not join.judges(first) and not all(in_place)

    other, tasks = sides[1 - first], _with_keys(join, first, sides[first].tasks)
    if fits_broadcast(sides[first].size):
        own = coordinator.store("keep the small side", tasks)
        if not in_place[first] and not fits_broadcast(size_of(chain(*own))):
            own = partitions(first, coordinator.read(list(chain(*own))))
    else:
        own = partitions(first, tasks)
    if fits_broadcast(size_of(small := list(chain(*own)))):
        step = JoinStep(join, first, join.gives_pairs, join.judges(1 - first), False)
        return Joined(then(other.tasks, step, small), streamed=1 - first)
    others = partitions(1 - first, _with_keys(join, 1 - first, other.tasks))
    both = [own, others] if first == LEFT else [others, own]
    if not placement:
        placement = Placement(count, coordinator.merge_points(*both))
        both = [_merged(buckets, placement.starts) for buckets in both]
    return _partition_tasks(coordinator, join, list(zip(*both, strict=True)), placement)


def _merged(buckets: Partitions, starts: Sequence[int]) -> Partitions:
    return [list(chain(*buckets[first:last])) for first, last in pairwise([*starts, len(buckets)])]


def _with_keys(join: Join, side: int, tasks: list[Task]) -> list[Task]:
    """A null key matches nothing, so its row is needed only if it comes out alone."""
    if join.judges(side) and join.how != "semi":
        return tasks
    return then(tasks, partial(_without_nulls, join.keys[side]))


def _has_key(keys: Sequence[str], batch: Batch) -> Array:
    return np.logical_and.reduce([null_lane(batch.columns[name]) for name in keys])


def _without_nulls(keys: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Batch]:
    for batch in chunks:
        whole = _has_key(keys, batch)
        yield batch if whole.all() else batch.take(np.flatnonzero(whole))


def _hash(join: Join, side: int) -> Hash:
    hash = HashOf(tuple(join.keys[side]))
    return partial(_scattering_nulls, hash) if join.how == "outer" else hash


def _scattering_nulls(hash: HashOf, batch: Batch) -> Array:
    """Otherwise null would be a key that is hot on both sides."""
    return np.where(_has_key(hash.names, batch), hash(batch), np.arange(len(batch)))


def _partition_tasks(
    coordinator: ShuffleCoordinator, join: Join, pairs: list[Pair], placement: Placement
) -> Joined:
    fitting = _within_memory(coordinator, join, pairs)
    mean = size_of(shard for pair in fitting for shards in pair for shard in shards) / len(fitting)
    limit = coordinator.sizes.partition_limit
    even = max(mean, min(MIN_PARTITION_BYTES, limit))
    groups = [_tasks(join, number, pair, even, limit) for number, pair in enumerate(fitting)]
    undivided = len(fitting) == len(pairs) and all(len(tasks) <= 1 for tasks in groups)
    kept = placement.only(groups) if undivided and join.how != "outer" else None
    return Joined(list(chain(*groups)), kept)


def _within_memory(
    coordinator: ShuffleCoordinator, join: Join, pairs: list[Pair], depth: int = 1
) -> list[Pair]:
    """Split pairs until the smaller side of each fits an actor, or is mostly one key."""
    needed = [coordinator.sizes.parts_needed(min(pair, key=size_of)) for pair in pairs]
    large = [(pair, count) for pair, count in zip(pairs, needed, strict=True) if count > 1]
    done = [pair for pair, count in zip(pairs, needed, strict=True) if count == 1]
    if not large:
        return done
    parts = coordinator.split(
        [shards for pair, _ in large for shards in pair],
        [
            HashPartitioner(_hash(join, s), count, depth)
            for _, count in large
            for s in (LEFT, RIGHT)
        ],
    )
    shrunk: list[Pair] = []
    for (whole, _), lefts, rights in zip(large, parts[LEFT::2], parts[RIGHT::2], strict=True):
        worth = WORTH_SPLITTING * min(map(size_of, whole))
        for pair in zip(lefts.partitions, rights.partitions, strict=True):
            (shrunk if min(map(size_of, pair)) < worth else done).append(pair)
    return done + _within_memory(coordinator, join, shrunk, depth + 1)


def _tasks(join: Join, number: int, pair: Pair, even: float, limit: int) -> list[Task]:
    """One task, unless a key is hot: then one for each piece of one side and each of the other.

    A row comes out alone only from a task that sees the whole of the other side.
    """
    if not any(pair[side] and (pair[1 - side] or join.judges(side)) for side in (LEFT, RIGHT)):
        return []
    held = min((RIGHT, LEFT), key=lambda side: size_of(pair[side]))
    streamed, work = 1 - held, []
    blocks = cut_evenly(pair[held], limit)
    piece_bytes = max(even, size_of(blocks[0]))
    is_hot = size_of(pair[streamed]) > HOT * piece_bytes
    pieces = cut_evenly(pair[streamed], piece_bytes) if is_hot else [pair[streamed]]
    judged = join.judges(streamed) and len(blocks) == 1, join.judges(held) and len(pieces) == 1
    if join.gives_pairs or any(judged):
        step = JoinStep(join, held, join.gives_pairs, *judged)
        work += [(step, piece, block) for block in blocks for piece in pieces]
    for side, done in zip((streamed, held), judged, strict=True):
        if join.judges(side) and not done and pair[side]:
            step = JoinStep(join, side, False, False, True)
            work += [(step, pair[1 - side], block) for block in cut_evenly(pair[side], limit)]
    return [
        Task(f"partition {number}", step, inputs, size_of(chain(*inputs))) for step, *inputs in work
    ]
