"""The hash-partition shuffle, as the driver sees it. Only references and sizes pass here.

1. `Mapper` tasks put their rows into the object store, in order of their key's partition.
2. The coordinator groups the references to those rows, the shards, by partition.
3. A `Reducer` task gets the shards of one partition, and fetches their rows itself.

Start at `shuffle`: the other methods are its steps, or variants for sorts, joins and jobs.
`engine/ray/actor.py` runs mappers and reducers, and `run` comes from `StageRunner`.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, filterfalse, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from raymr.engine.chunks import runs
from raymr.engine.scheduling.stages import StageRunner
from raymr.engine.shuffle import splitting
from raymr.engine.shuffle.mapper import Fuse, Mapper, NewCombiner, Route
from raymr.engine.shuffle.partitioners import Hash, HashPartitioner, Partitioner, Placement
from raymr.engine.shuffle.sizes import IDEAL_PARTITION_BYTES, MAX_OBJECT_BYTES
from raymr.engine.task import NodeId, Partitions, Shard, Stored, Task, rows_of, size_of


class Routed(NamedTuple):
    partitions: Partitions
    kept: list[Shard]  # the tasks' output that was not shuffled, in task order


class ShuffleCoordinator(StageRunner):
    """A plan is lowered to calls of it. The shortest MapReduce is:

    partitions, _ = coordinator.shuffle("map", map_tasks, hash_of_keys)
    coordinator.run("reduce", reduce_tasks(partitions, reduce))

    The caller makes the reduce tasks, so that it can fuse its next steps onto them.
    """

    def shuffle(
        self, name: str, tasks: Sequence[Task], hash: Hash, combiner: NewCombiner | None = None
    ) -> tuple[Partitions, Placement]:
        """Bring equal keys together, in partitions of a good size for one reducer."""
        count = self.sizes.partition_count(sum(task.size for task in tasks))
        shards = self.run_mappers(name, tasks, HashPartitioner(hash, count), combiner)
        # Sizes are known only now, so the mappers' partitions are buckets to merge or split.
        buckets = self.group_by_partition(shards, count).partitions
        partitions, starts = self.merge_small(buckets, shards)
        return self.split_by_hash(partitions, Placement(count, starts), hash, combiner)

    def run_mappers(
        self,
        name: str,
        tasks: Sequence[Task],
        partitioner: Partitioner[Any],
        combiner: NewCombiner | None = None,
        fuse: Fuse = Mapper.after,
    ) -> list[Shard]:
        """The map stage. It gives a shard for each stored chunk, labelled with its `Route`."""
        owners = self._owners(partitioner.count)
        mapper = Mapper(partitioner, self.object_bytes(tasks), combiner, owners)
        if self.sizes.should_merge(tasks, len(owners)):
            return self._map_and_merge_on_each_node(name, tasks, mapper, fuse)
        return self.run(name, fuse(mapper, tasks))

    def group_by_partition(self, shards: Sequence[Shard], count: int) -> Routed:
        """Cut the references that the last stage's mappers made into one for each partition."""
        partitions: Partitions = [[] for _ in range(count)]
        totals = np.zeros(count, np.int64)
        for shard in filter(_is_routed, shards):
            first, offsets, _, sizes = shard.label
            totals[first : first + len(sizes)] += sizes
            parts = zip(pairwise(offsets.tolist()), sizes.tolist(), strict=True)
            for number, ((start, stop), size) in enumerate(parts, first):
                if stop > start:
                    partitions[number].append(Shard(shard.stored, start, stop, size))
        self.stats.stages[-1].partition_rows += map(rows_of, partitions)
        self.stats.stages[-1].partition_bytes += totals.tolist()
        return Routed(partitions, list(filterfalse(_is_routed, shards)))

    def merge_small(
        self, buckets: Partitions, shards: Sequence[Shard]
    ) -> tuple[Partitions, tuple[int, ...]]:
        """Partitions of neighbouring buckets, and the bucket at which each starts.

        Each keeps the order of `shards`, which are the mappers' output.
        """
        starts = self.merge_points(buckets)
        place = {shard.stored: number for number, shard in enumerate(shards)}
        partitions = []
        for first, stop in pairwise([*starts, len(buckets)]):
            joined = _join_parts(chain.from_iterable(buckets[first:stop]))
            partitions.append(sorted(joined, key=lambda shard: place[shard.stored]))
        return partitions, starts

    def split_by_hash(
        self, partitions: Partitions, placement: Placement, hash: Hash, combiner: NewCombiner | None
    ) -> tuple[Partitions, Placement]:
        """Split the partitions that are too large for one reducer, and drop the empty ones."""
        split = splitting.SplitByHash(self, hash, combiner, placement.depth)
        parts = self.within_memory(partitions, split)
        return list(filter(None, parts)), placement.only(parts)._replace(depth=split.depth)

    def route(self, name: str, tasks: Sequence[Task], partitioner: Partitioner[Any]) -> Partitions:
        """A shuffle into exactly the partitioner's partitions, however large they come out."""
        return self.route_through(name, tasks, partitioner, Mapper.after).partitions

    def route_through(
        self, name: str, tasks: Sequence[Task], partitioner: Partitioner[Any], fuse: Fuse
    ) -> Routed:
        """`route`, for tasks that give the mapper only a part of their output."""
        shards = self.run_mappers(name, tasks, partitioner, fuse=fuse)
        return self.group_by_partition(shards, partitioner.count)

    def within_memory(self, partitions: Partitions, split: splitting.Split) -> Partitions:
        """Have `split` divide the partitions that are too large, until only single keys are."""
        return splitting.split_to_fit(self.sizes, partitions, split, lambda shards: shards)

    def split(
        self,
        large: Partitions,
        partitioners: Sequence[Partitioner[Any]],
        combiner: NewCombiner | None = None,
        fuse: Fuse = Mapper.after,
    ) -> list[Routed]:
        """Route each partition by a partitioner of its own, all in one stage."""
        return splitting.route_each(self, large, partitioners, combiner, fuse)

    def merge_points(self, *sides: Partitions) -> tuple[int, ...]:
        """Where partitions should start, so that none is empty or needlessly small."""
        sizes = [sum(map(size_of, bucket)) for bucket in zip(*sides, strict=True)]
        filled = [number for number in range(len(sizes)) if any(side[number] for side in sides)]
        total = sum(sizes)
        limit = 0 if self.settings.partitions else total // self.sizes.partition_count(total)
        # Merging across actors' shares would have a node fetch from its neighbour's range. The
        # shares stand for the nodes, since the order of rows must not depend on which are alive.
        shares = self.workers if total >= self.workers * IDEAL_PARTITION_BYTES else 1
        firsts = [len(sizes) * share // shares for share in range(shares)]
        starts = [
            run[0]
            for _, buckets in groupby(filled, partial(bisect_right, firsts))
            for run in runs(buckets, limit, sizes.__getitem__)
        ]
        return 0, *starts[1:]

    def object_bytes(self, tasks: Sequence[Task]) -> int:
        """How large the objects should be that these tasks' mappers store."""
        total = sum(task.size for task in tasks)
        return self.sizes.object_bytes(total, self.scheduler.runner.shared_bytes)

    def _owners(self, count: int) -> dict[int, NodeId]:
        """The first of each node's range, when they share `count` things by their actors."""
        nodes = self.scheduler.runner.nodes
        total = sum(nodes.values())
        before = accumulate(nodes.values(), initial=0)
        firsts = {count * n // total: node for node, n in zip(nodes, before, strict=False)}
        return firsts if len(nodes) > 1 else {}

    def _map_and_merge_on_each_node(
        self, name: str, tasks: Sequence[Task], mapper: Mapper, fuse: Fuse
    ) -> list[Shard]:
        """On many nodes, what one map sends to one node would be too small for an object."""
        maps = fuse(replace(mapper, owners={}, object_bytes=self.settings.memory_bytes), tasks)
        owners = self._owners(len(maps))
        groups = [maps[first:stop] for first, stop in pairwise([*owners, len(maps)])]
        for group, node in zip(groups, owners.values(), strict=True):
            for task in group:
                task.node = node
        outputs = self.run_each(name, groups)
        merge = replace(mapper, object_bytes=MAX_OBJECT_BYTES).merge_routed
        limit = self.settings.memory_bytes // 2
        merges = [
            Task(f"merge {n}", partial(merge, [s.label for s in run]), [run], size_of(run))
            for n, shards in enumerate(outputs)
            for run in runs(filter(_is_routed, shards), limit, lambda shard: shard.nbytes)
        ]
        kept = filterfalse(_is_routed, chain.from_iterable(outputs))
        return [*self.run("merge each node's output", merges), *kept]


def _is_routed(shard: Shard) -> bool:
    return isinstance(shard.label, Route)


def _join_parts(shards: Iterable[Shard]) -> list[Shard]:
    """Neighbouring partitions' shards, with the parts of each chunk joined into one."""
    parts: dict[Stored, Shard] = {}
    for shard in shards:
        if before := parts.get(shard.stored):
            shard = before._replace(stop=shard.stop, nbytes=before.nbytes + shard.nbytes)
        parts[shard.stored] = shard
    return list(parts.values())
