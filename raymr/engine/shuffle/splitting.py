"""Splitting the partitions that a shuffle has left too large for one reducer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from raymr.engine.shuffle.mapper import Fuse, Mapper, NewCombiner
from raymr.engine.shuffle.partitioners import Hash, HashPartitioner, Partitioner
from raymr.engine.shuffle.sizes import Sizes
from raymr.engine.task import Partitions, Shard, size_of

if TYPE_CHECKING:
    from raymr.engine.shuffle.coordinator import Routed, ShuffleCoordinator

P = TypeVar("P")

# A part that keeps more of its partition than this is mostly one key, and is not split again.
WORTH_SPLITTING = 0.75

# One round: it gets the large partitions, and gives the parts of each.
Split = Callable[[Partitions], list[Partitions]]


def split_to_fit(
    sizes: Sizes,
    partitions: list[P],
    split: Callable[[list[P]], list[list[P]]],
    held_shards: Callable[[P], list[Shard]],
) -> list[P]:
    """Split in rounds, until only single keys are too large. Parts take their partition's place.

    `held_shards` are those of a partition that its task has to hold in memory.
    """

    def is_worth_splitting(partition: P, parent_size: float) -> bool:
        shards = held_shards(partition)
        return sizes.parts_needed(shards) > 1 and size_of(shards) < WORTH_SPLITTING * parent_size

    entries = [(partition, math.inf) for partition in partitions]  # each with its parent's size
    while True:
        large = {
            number: partition
            for number, (partition, parent_size) in enumerate(entries)
            if is_worth_splitting(partition, parent_size)
        }
        if not large:
            return [partition for partition, _ in entries]
        parts_of = dict(zip(large, split(list(large.values())), strict=True))
        for number in reversed(large):  # so that the numbers still to come stay right
            size = size_of(held_shards(large[number]))
            entries[number : number + 1] = [(part, size) for part in parts_of[number]]


def route_each(
    coordinator: "ShuffleCoordinator",
    large: Partitions,
    partitioners: Sequence[Partitioner[Any]],
    combiner: NewCombiner | None,
    fuse: Fuse,
) -> list["Routed"]:
    readers = coordinator.read_each(large)
    object_bytes = coordinator.object_bytes(list(chain.from_iterable(readers)))
    mappers = (Mapper(partitioner, object_bytes, combiner) for partitioner in partitioners)
    outputs = coordinator.run_each("split partitions", list(map(fuse, mappers, readers)))
    counts = [partitioner.count for partitioner in partitioners]
    return list(map(coordinator.group_by_partition, outputs, counts))


@dataclass
class SplitByHash:
    """A `Split` that hashes the keys anew in each round, one `depth` further down."""

    coordinator: "ShuffleCoordinator"
    hash: Hash
    combiner: NewCombiner | None
    depth: int

    def __call__(self, large: Partitions) -> list[Partitions]:
        self.depth += 1
        counts = map(self.coordinator.sizes.parts_needed, large)
        partitioners = [HashPartitioner(self.hash, count, self.depth) for count in counts]
        routed = self.coordinator.split(large, partitioners, self.combiner)
        return [parts.partitions for parts in routed]
