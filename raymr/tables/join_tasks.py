"""Bringing a join's sides together: by broadcast, by shuffle, or where they are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.hashing import HashOf
from raymr.columns.lanes import null_lane
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.partitioners import Hash, HashPartitioner, Placement
from raymr.engine.shuffle.sizes import MIN_PARTITION_BYTES
from raymr.engine.shuffle.splitting import split_to_fit
from raymr.engine.task import Partitions, Shard, Task, cut_evenly, size_of, then
from raymr.kernels.compiled import Array
from raymr.tables.join import LEFT, RIGHT, Join, JoinStep

# Looking keys up in more than this misses the CPU's cache, and costs more than a shuffle does...
CACHED_BYTES = 8 * MB
# ...unless the other side is this many times as large, which no network should have to carry.
LOPSIDED = 100
# A partition of this many times the mean holds a hot key.
HOT = 1.5

# One partition's shards, of the left side and of the right.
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
    if placement:
        bucket_count = placement.buckets
    else:
        bucket_count = coordinator.sizes.join_partition_count(sum(sizes), min(sizes))
    first = min((RIGHT, LEFT), key=lambda side: (join.emits_unpaired_rows(side), sizes[side]))
    second = 1 - first
    in_place = [bool(placement) and side.placement == placement for side in sides]

    def partitions(side: int, tasks: list[Task]) -> Partitions:
        if in_place[side]:
            return coordinator.store("keep partitions", tasks)
        partitioner = HashPartitioner(_hash(join, side), bucket_count)
        buckets = coordinator.route("shuffle for join", tasks, partitioner)
        return _merge_buckets(buckets, placement.starts) if placement else buckets

    def fits_broadcast(size: int) -> bool:
        most = min(coordinator.sizes.partition_limit, max(CACHED_BYTES, sizes[second] // LOPSIDED))
        return size <= most and not join.emits_unpaired_rows(first) and not all(in_place)

    tasks = _with_keys(join, first, sides[first].tasks)
    if fits_broadcast(sizes[first]):
        first_parts = coordinator.store("keep the small side", tasks)
        if not in_place[first] and not fits_broadcast(size_of(chain(*first_parts))):
            first_parts = partitions(first, coordinator.read(list(chain(*first_parts))))
    else:
        first_parts = partitions(first, tasks)
    shards = list(chain(*first_parts))
    if fits_broadcast(size_of(shards)):
        step = JoinStep(
            join,
            held_side=first,
            emits_pairs=join.gives_pairs,
            emits_unpaired_streamed=join.emits_unpaired_rows(second),
            emits_unpaired_held=False,
        )
        return Joined(then(sides[second].tasks, step, shards), streamed=second)
    second_parts = partitions(second, _with_keys(join, second, sides[second].tasks))
    both = [first_parts, second_parts] if first == LEFT else [second_parts, first_parts]
    if not placement:
        placement = Placement(bucket_count, coordinator.merge_points(*both))
        both = [_merge_buckets(buckets, placement.starts) for buckets in both]
    return _partition_tasks(coordinator, join, list(zip(*both, strict=True)), placement)


def _merge_buckets(buckets: Partitions, starts: Sequence[int]) -> Partitions:
    return [list(chain(*buckets[first:last])) for first, last in pairwise([*starts, len(buckets)])]


def _with_keys(join: Join, side: int, tasks: list[Task]) -> list[Task]:
    """A null key matches nothing, so its row is needed only if unmatched rows come out."""
    if join.emits_unpaired_rows(side) and join.how != "semi":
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


def _smaller(pair: Pair) -> list[Shard]:
    return min(pair, key=size_of)


def _within_memory(coordinator: ShuffleCoordinator, join: Join, pairs: list[Pair]) -> list[Pair]:
    """Split pairs until the smaller side of each fits an actor, or is mostly one key."""
    depths = count(1)

    def split_pairs(large: list[Pair]) -> list[list[Pair]]:
        return _split_both_sides(coordinator, join, large, next(depths))

    return split_to_fit(coordinator.sizes, pairs, split_pairs, _smaller)


def _split_both_sides(
    coordinator: ShuffleCoordinator, join: Join, wholes: list[Pair], depth: int
) -> list[list[Pair]]:
    """The parts of each pair. Its two sides are split alike, so that equal keys stay together."""
    partitioners = [
        HashPartitioner(_hash(join, side), coordinator.sizes.parts_needed(_smaller(pair)), depth)
        for pair in wholes
        for side in (LEFT, RIGHT)
    ]
    routed = coordinator.split(list(chain(*wholes)), partitioners)
    return [
        list(zip(lefts.partitions, rights.partitions, strict=True))
        for lefts, rights in zip(routed[LEFT::2], routed[RIGHT::2], strict=True)
    ]


def _tasks(join: Join, number: int, pair: Pair, even: float, limit: int) -> list[Task]:
    """One task, unless a key is hot: then one for each piece of one side and each of the other.

    Only a task that sees the whole of the other side can tell that a row has no partner. A side
    for which there is no such task gets further ones, which emit just its unpaired rows.
    """
    unpaired = [join.emits_unpaired_rows(side) for side in (LEFT, RIGHT)]
    if not any(pair[side] and (pair[1 - side] or unpaired[side]) for side in (LEFT, RIGHT)):
        return []
    held = min((RIGHT, LEFT), key=lambda side: size_of(pair[side]))
    streamed = 1 - held
    blocks = cut_evenly(pair[held], limit)
    piece_bytes = max(even, size_of(blocks[0]))
    is_hot = size_of(pair[streamed]) > HOT * piece_bytes
    pieces = cut_evenly(pair[streamed], piece_bytes) if is_hot else [pair[streamed]]
    with_pairs = {
        streamed: unpaired[streamed] and len(blocks) == 1,
        held: unpaired[held] and len(pieces) == 1,
    }
    work = []
    if join.gives_pairs or any(with_pairs.values()):
        step = JoinStep(join, held, join.gives_pairs, with_pairs[streamed], with_pairs[held])
        work += [(step, piece, block) for block in blocks for piece in pieces]
    for side in (streamed, held):
        if unpaired[side] and not with_pairs[side] and pair[side]:
            step = JoinStep(
                join,
                held_side=side,
                emits_pairs=False,
                emits_unpaired_streamed=False,
                emits_unpaired_held=True,
            )
            work += [(step, pair[1 - side], block) for block in cut_evenly(pair[side], limit)]
    return [
        Task(f"partition {number}", step, inputs, size_of(chain(*inputs))) for step, *inputs in work
    ]
