"""Bringing a join's sides together: by broadcast, by shuffle, or where they are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.hashing import HashOf
from raymr.columns.lanes import has_all_values
from raymr.engine.scheduling.lifetimes import expect_steps
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.partitioners import Hash, HashPartitioner, Placement
from raymr.engine.shuffle.sizes import MIN_PARTITION_BYTES
from raymr.engine.shuffle.splitting import split_to_fit
from raymr.engine.task import (
    Partitions,
    Shard,
    Task,
    cut_evenly,
    in_fewer,
    size_of,
    then,
    unchanged,
)
from raymr.kernels.compiled import Array
from raymr.tables.join import LEFT, RIGHT, Join, JoinStep, keep_matching

# A side of this size is broadcast whatever the other's, since its index stays in the CPU's cache.
CACHED_BYTES = 8 * MB
# Each task builds the index anew, so it should stream this many times as much past it.
STREAMED_PER_HELD = 3
# A partition of this many times the mean holds a hot key.
HOT = 1.5

# One partition's shards, of the left side and of the right.
Pair = Sequence[list[Shard]]


class Side(NamedTuple):
    """With a `placement`, the tasks are the partitions of an earlier shuffle by the join's key."""

    tasks: list[Task]
    placement: Placement | None
    likely_share: float = 1

    @property
    def size(self) -> int:
        return sum(task.size for task in self.tasks)

    @property
    def likely_size(self) -> float:
        return self.size * self.likely_share


class Joined(NamedTuple):
    """After a broadcast, the tasks extend those of the `streamed` side, or runs of those."""

    tasks: list[Task]
    placement: Placement | None = None
    streamed: int | None = None
    likely_share: float = 1


def join_tasks(coordinator: ShuffleCoordinator, join: Join, sides: Sequence[Side]) -> Joined:
    """The side that may be broadcast goes first, so that its true size can decide."""
    sides = _narrowed_by_small_side(coordinator, join, sides)
    placed = [side for side in sides if side.placement]
    placement = max(placed, key=lambda side: side.size).placement if placed else None
    sizes = [side.size for side in sides]
    if placement:
        bucket_count = placement.buckets
    else:
        bucket_count = coordinator.sizes.join_partition_count(sum(sizes), min(sizes))
    likely = [side.likely_size for side in sides]
    first = min((RIGHT, LEFT), key=lambda side: (join.emits_unpaired_rows(side), likely[side]))
    second = 1 - first
    in_place = [bool(placement) and side.placement == placement for side in sides]

    def partitions(side: int, tasks: list[Task]) -> Partitions:
        if in_place[side]:
            return coordinator.store("keep partitions", tasks)
        partitioner = HashPartitioner(_hash(join, side), bucket_count)
        buckets = coordinator.route("shuffle for join", tasks, partitioner)
        return _merge_buckets(buckets, placement.starts) if placement else buckets

    def fits_broadcast(size: float) -> bool:
        most = _broadcast_limit(coordinator, sides[second])
        return size <= most and not join.emits_unpaired_rows(first) and not all(in_place)

    tasks = sides[first].tasks
    is_stored = all(task.function is unchanged for task in tasks)
    if not (is_stored and fits_broadcast(sizes[first])):
        tasks = _with_keys(join, first, tasks)
    if fits_broadcast(likely[first]):
        first_parts = coordinator.store("keep the small side", tasks)
        if not in_place[first] and not fits_broadcast(size_of(chain(*first_parts))):
            first_parts = partitions(first, coordinator.read(list(chain(*first_parts))))
    else:
        first_parts = partitions(first, tasks)
    shards = list(chain(*first_parts))
    if fits_broadcast(size_of(shards)):
        return _broadcast(coordinator, join, sides, first, shards)
    second_parts = partitions(second, _with_keys(join, second, sides[second].tasks))
    both = [first_parts, second_parts] if first == LEFT else [second_parts, first_parts]
    if not placement:
        placement = Placement(bucket_count, coordinator.merge_points(*both))
        both = [_merge_buckets(buckets, placement.starts) for buckets in both]
    return _partition_tasks(coordinator, join, list(zip(*both, strict=True)), placement)


def _broadcast_limit(coordinator: ShuffleCoordinator, streamed: Side) -> float:
    """Below it, copies for all the actors are less than what a shuffle would send."""
    worthwhile = streamed.likely_size / (STREAMED_PER_HELD * coordinator.workers)
    return min(coordinator.sizes.partition_limit, max(CACHED_BYTES, worthwhile))


def _broadcast(
    coordinator: ShuffleCoordinator, join: Join, sides: Sequence[Side], held: int, rows: list[Shard]
) -> Joined:
    streamed = sides[1 - held]
    emits_unpaired = join.emits_unpaired_rows(1 - held)
    step = JoinStep(
        join,
        held_side=held,
        emits_pairs=join.gives_pairs,
        emits_unpaired_streamed=emits_unpaired,
        emits_unpaired_held=False,
    )
    share = streamed.likely_share
    if not emits_unpaired or join.how == "semi":
        share *= min(1, size_of(rows) / max(sides[held].size, 1))
    tasks = then(_worth_an_index(coordinator, streamed, rows), step, rows)
    return Joined(tasks, streamed=1 - held, likely_share=share)


def _worth_an_index(coordinator: ShuffleCoordinator, side: Side, held: list[Shard]) -> list[Task]:
    """The side's tasks, joined into fewer if each would spend long on indexing the held rows."""
    if size_of(held) < MIN_PARTITION_BYTES or coordinator.sizes.user_code:
        return side.tasks
    workers = coordinator.workers
    count = workers * max(1, side.size // (2 * STREAMED_PER_HELD * size_of(held) * workers))
    return in_fewer(side.tasks, count) if count < len(side.tasks) else side.tasks


def _narrowed_by_small_side(
    coordinator: ShuffleCoordinator, join: Join, sides: Sequence[Side]
) -> Sequence[Side]:
    """A side whose unpaired rows come out is not broadcast, but its keys can filter the other."""
    small, large = sorted((LEFT, RIGHT), key=lambda side: sides[side].likely_size)
    limit = _broadcast_limit(coordinator, sides[large])
    pays = sides[small].likely_size <= limit < sides[large].size
    is_one_sided = join.emits_unpaired_rows(small) and not join.emits_unpaired_rows(large)
    if not (pays and is_one_sided) or sides[large].placement:
        return sides
    parts = coordinator.store("keep the small side", sides[small].tasks)
    tasks = [
        Task(task.name, unchanged, [part], size_of(part))
        for task, part in zip(sides[small].tasks, parts, strict=True)
    ]
    narrowed = list(sides)
    narrowed[small] = Side(tasks, sides[small].placement)
    rows = list(chain(*parts))
    if size_of(rows) <= limit and sides[large].tasks:
        expect_steps(rows, 2)
        share = sides[large].likely_share * min(1, size_of(rows) / max(sides[small].size, 1))
        tasks = _worth_an_index(coordinator, sides[large], rows)
        narrowed[large] = Side(then(tasks, partial(keep_matching, join, large), rows), None, share)
    return narrowed


def _merge_buckets(buckets: Partitions, starts: Sequence[int]) -> Partitions:
    return [list(chain(*buckets[first:last])) for first, last in pairwise([*starts, len(buckets)])]


def _with_keys(join: Join, side: int, tasks: list[Task]) -> list[Task]:
    """A null key matches nothing, so its row is needed only if unmatched rows come out."""
    if join.emits_unpaired_rows(side) and join.how != "semi":
        return tasks
    return then(tasks, partial(_without_nulls, join.keys[side]))


def _has_key(keys: Sequence[str], batch: Batch) -> Array:
    return has_all_values(batch.columns[name] for name in keys)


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
