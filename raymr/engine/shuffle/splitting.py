"""Splitting the partitions that a shuffle has left too large for one reducer."""

import math
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from raymr.engine.shuffle.mapper import Fuse, Mapper, NewCombiner
from raymr.engine.shuffle.partitioners import Hash, HashPartitioner, Partitioner
from raymr.engine.shuffle.sizes import Sizes
from raymr.engine.task import Partitions, Shard, size_of

if TYPE_CHECKING:
    from raymr.engine.shuffle.coordinator import Routed, ShuffleCoordinator

# A part that keeps more of its partition than this is mostly one key, and is not split again.
WORTH_SPLITTING = 0.75


class Cut(NamedTuple):
    """A large partition's rows, and how to divide them."""

    shards: list[Shard]
    partitioner: Partitioner[Any]


# Gets the large partitions and the number of the round, and gives a cut for each.
ChooseCuts = Callable[[Partitions, int], list[Cut]]


def split_to_fit(
    coordinator: "ShuffleCoordinator",
    partitions: Partitions,
    choose_cuts: ChooseCuts,
    combiner: NewCombiner | None = None,
    depth: int = 0,
) -> tuple[Partitions, int]:
    """Split in rounds, until only single keys are too large. Each round adds one to `depth`."""
    entries = [(shards, math.inf) for shards in partitions]  # each with its parent's size
    while True:
        large = {
            number: shards
            for number, (shards, parent_size) in enumerate(entries)
            if coordinator.sizes.parts_needed(shards) > 1
            and size_of(shards) < WORTH_SPLITTING * parent_size
        }
        if not large:
            return [shards for shards, _ in entries], depth
        depth += 1
        routed = split_once(coordinator, choose_cuts(list(large.values()), depth), combiner)
        for number, (parts, _) in reversed(list(zip(large, routed, strict=True))):
            size = size_of(large[number])
            entries[number : number + 1] = [(part, size) for part in parts]


def split_once(
    coordinator: "ShuffleCoordinator",
    cuts: Sequence[Cut],
    combiner: NewCombiner | None = None,
    fuse: Fuse = Mapper.after,
) -> list["Routed"]:
    """Make all the cuts in one stage."""
    readers = coordinator.read_each([cut.shards for cut in cuts])
    object_bytes = coordinator.object_bytes(list(chain.from_iterable(readers)))
    mappers = (Mapper(cut.partitioner, object_bytes, combiner) for cut in cuts)
    outputs = coordinator.run_each("split partitions", list(map(fuse, mappers, readers)))
    return [
        coordinator.group_by_partition(shards, cut.partitioner.count)
        for shards, cut in zip(outputs, cuts, strict=True)
    ]


def cuts_by_hash(sizes: Sizes, hash: Hash, large: Partitions, depth: int) -> list[Cut]:
    return [
        Cut(shards, HashPartitioner(hash, sizes.parts_needed(shards), depth)) for shards in large
    ]
