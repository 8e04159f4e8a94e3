"""Running stages and grouping their shards by partition. Only references and sizes pass here."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, filterfalse, groupby, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from raymr.base.errors import ReplacedError
from raymr.engine.chunks import head, runs, stored
from raymr.engine.scheduling.attempt import Runner
from raymr.engine.scheduling.lifetimes import claim, count_readers, mark_read
from raymr.engine.scheduling.scheduler import Scheduler
from raymr.engine.settings import Settings
from raymr.engine.shuffle.mapper import Mapper, NewCombiner, Route
from raymr.engine.shuffle.partitioners import Hash, HashPartitioner, Partitioner, Placement
from raymr.engine.shuffle.sizes import IDEAL_PARTITION_BYTES, MAX_OBJECT_BYTES, Sizes
from raymr.engine.stats import Stage, Stats
from raymr.engine.task import (
    NodeId,
    Shard,
    Stored,
    Task,
    cut_evenly,
    cut_rows,
    reduce_tasks,
    rows_of,
    size_of,
    then,
    unchanged,
)

Partitions = list[list[Shard]]
# Gives the tasks with a step fused on that passes their output, or some of it, to the mapper.
Fuse = Callable[[Mapper, Sequence[Task]], list[Task]]

# A part that keeps more of its partition than this is mostly one key, and is not split again.
WORTH_SPLITTING = 0.75


class Routed(NamedTuple):
    partitions: Partitions
    kept: list[Shard]  # the tasks' output that was not shuffled, in task order


class ShuffleCoordinator:
    """Lives in the driver for one result. A plan is lowered to calls of it."""

    def __init__(self, runner: Runner, settings: Settings, user_code: bool, run_key: str) -> None:
        self.run_key, self.fills_cache = run_key, False
        self.settings = settings
        self.stats = Stats(runner.name, runner.workers, started=runner.now())
        self.scheduler = Scheduler(runner, settings, self.stats, run_key)
        self.sizes = Sizes(settings, self.stats.workers, user_code)

    @property
    def workers(self) -> int:
        return self.sizes.workers

    @contextmanager
    def sized_by(self, sizes: Sizes) -> Iterator[None]:
        before, self.sizes = self.sizes, sizes
        try:
            yield
        finally:
            self.sizes = before

    def stream(self, name: str, tasks: Sequence[Task], ahead: int) -> Iterator[list[Shard]]:
        """Each task's shards, in task order, with at most `ahead` tasks begun beyond it."""
        titles = dict.fromkeys(task.titles for task in tasks)
        stage = Stage(name, len(tasks), tuple(chain.from_iterable(titles)))
        self.stats.stages.append(stage)
        count_readers(tasks)
        for task in tasks[:ahead]:
            self.scheduler.submit(task, stage)
        for number, task in enumerate(tasks, ahead):
            if number < len(tasks):
                self.scheduler.submit(tasks[number], stage)
            yield self.scheduler.finish(task)

    def run(self, name: str, tasks: Sequence[Task]) -> list[Shard]:
        """All the tasks' shards, in (task, chunk) order."""
        return list(chain.from_iterable(self.stream(name, tasks, len(tasks))))

    def chunks(self, name: str, tasks: Sequence[Task]) -> Iterator[Any]:
        """Bring the tasks' chunks to the driver, one at a time and in order."""
        self.scheduler.unread.update(tasks)
        for task, _ in zip(tasks, self.stream(name, tasks, 2 * self.workers - 1), strict=True):
            while True:
                with suppress(ReplacedError):
                    yield from self.take(task.outputs or ())
                    break

    def take(self, shards: Iterable[Shard]) -> Iterator[Any]:
        """Fetch each shard and let go of it."""
        for shard in shards:
            self.scheduler.poll()
            chunk = self.scheduler.fetch(shard)
            claim([shard])
            mark_read([shard])
            yield chunk
            del chunk  # or it would stay in memory while the next is fetched

    def run_each(self, name: str, groups: list[list[Task]]) -> list[list[Shard]]:
        """Run groups of tasks as one stage. Returns each group's shards."""
        tasks = list(chain.from_iterable(groups))
        outputs = self.stream(name, tasks, len(tasks))
        return [list(chain.from_iterable(islice(outputs, len(group)))) for group in groups]

    def store(self, name: str, tasks: Sequence[Task]) -> Partitions:
        """Each task's shards. One that would only pass on its input is not run."""
        busy = [task for task in tasks if task.function is not unchanged]
        outputs = self.stream(name, then(busy, stored), len(busy))
        return [task.reads() if task.function is unchanged else next(outputs) for task in tasks]

    def first_rows(self, name: str, tasks: Sequence[Task], count: int) -> list[Shard]:
        """Most often the first task has enough, so it runs alone."""
        tasks = then(then(tasks, partial(head, rows=count)), stored)
        count_readers(tasks)
        shards: list[Shard] = []
        outputs = chain(self.stream(name, tasks[:1], 0), self.stream(name, tasks[1:], self.workers))
        while rows_of(shards) < count and (more := next(outputs, None)) is not None:
            shards += more
        self.scheduler.withdraw(tasks)
        return next(cut_rows(shards, [min(count, rows_of(shards))]))

    def read(self, shards: Sequence[Shard]) -> list[Task]:
        """Tasks that yield the shards' chunks, in order."""
        return self.read_each([shards])[0]

    def spread(self, shards: Sequence[Shard]) -> Partitions:
        """The shards' rows in order, in runs of a good size for a task, however few shards."""
        return cut_evenly(shards, self.sizes.task_bytes(size_of(shards)))

    def read_each(self, groups: Sequence[Sequence[Shard]]) -> list[list[Task]]:
        limit = self.sizes.task_bytes(sum(map(size_of, groups)))
        return [reduce_tasks(runs(shards, limit, lambda shard: shard.nbytes)) for shards in groups]

    def route(self, name: str, tasks: Sequence[Task], partitioner: Partitioner) -> Partitions:
        """The shards of each of the partitioner's partitions."""
        return self.route_through(name, tasks, partitioner, Mapper.after).partitions

    def route_through(
        self, name: str, tasks: Sequence[Task], partitioner: Partitioner, fuse: Fuse
    ) -> Routed:
        """For tasks that give the mapper only a part of their output, and keep the rest."""
        shards = self._mapped(name, tasks, self._mapper(tasks, partitioner), fuse)
        return self._by_partition(shards, partitioner.count)

    def _mapped(self, name: str, tasks: Sequence[Task], mapper: Mapper, fuse: Fuse) -> list[Shard]:
        """On many nodes, a map's share for each would be tiny, so nodes first merge their maps."""
        if not self.sizes.should_merge(tasks, len(mapper.owners)):
            return self.run(name, fuse(mapper, tasks))
        maps = fuse(replace(mapper, owners={}, object_bytes=self.settings.memory_bytes), tasks)
        owners = self.owners(len(maps))
        groups = [maps[first:stop] for first, stop in pairwise([*owners, len(maps)])]
        for group, node in zip(groups, owners.values(), strict=True):
            for task in group:
                task.node = node
        outputs = self.run_each(name, groups)
        merge = replace(mapper, object_bytes=MAX_OBJECT_BYTES).merged
        limit = self.settings.memory_bytes // 2
        merges = [
            Task(f"merge {n}", partial(merge, [s.label for s in run]), [run], size_of(run))
            for n, shards in enumerate(outputs)
            for run in runs(filter(_is_routed, shards), limit, lambda shard: shard.nbytes)
        ]
        kept = filterfalse(_is_routed, chain.from_iterable(outputs))
        return [*self.run("merge each node's output", merges), *kept]

    def route_merged(
        self,
        name: str,
        tasks: Sequence[Task],
        partitioner: Partitioner,
        combiner: NewCombiner | None = None,
    ) -> tuple[Partitions, tuple[int, ...]]:
        """`route`, with small neighbours merged, and the bucket at which each partition starts."""
        routed = self._mapped(name, tasks, self._mapper(tasks, partitioner, combiner), Mapper.after)
        buckets = self._by_partition(routed, partitioner.count).partitions
        starts, place = self.merge_points(buckets), {s.stored: n for n, s in enumerate(routed)}
        partitions = [
            sorted(_joined(chain.from_iterable(buckets[first:last])), key=lambda s: place[s.stored])
            for first, last in pairwise([*starts, len(buckets)])
        ]
        return partitions, starts

    def merge_points(self, *sides: Partitions) -> tuple[int, ...]:
        """Where partitions should start, so that none is empty or needlessly small."""
        sizes = [sum(map(size_of, bucket)) for bucket in zip(*sides, strict=True)]
        filled = [number for number in range(len(sizes)) if any(own[number] for own in sides)]
        total = sum(sizes)
        limit = 0 if self.settings.partitions else total // self.sizes.partition_count(total)
        # Merging across actors' shares would have a node fetch from its neighbour's range. The
        # shares stand for the nodes, since the order of rows must not depend on which are alive.
        shares = self.workers if total >= self.workers * IDEAL_PARTITION_BYTES else 1
        firsts = [len(sizes) * share // shares for share in range(shares)]
        shared_out = (own for _, own in groupby(filled, partial(bisect_right, firsts)))
        return 0, *[run[0] for own in shared_out for run in runs(own, limit, sizes.__getitem__)][1:]

    def _mapper(
        self, tasks: Sequence[Task], partitioner: Partitioner, combiner: NewCombiner | None = None
    ) -> Mapper:
        return Mapper(
            partitioner, self.object_bytes(tasks), combiner, self.owners(partitioner.count)
        )

    def owners(self, count: int) -> dict[int, NodeId]:
        """Each node gets a range of the partitions, in proportion to its actors."""
        nodes = self.scheduler.runner.nodes
        total, before = sum(nodes.values()), accumulate(nodes.values(), initial=0)
        firsts = {count * n // total: node for node, n in zip(nodes, before, strict=False)}
        return firsts if len(nodes) > 1 else {}

    def object_bytes(self, tasks: Sequence[Task]) -> int:
        total = sum(task.size for task in tasks)
        return self.sizes.object_bytes(total, self.scheduler.store.shared_bytes)

    def _by_partition(self, shards: Sequence[Shard], count: int) -> Routed:
        """Group the shards that mappers made in the last stage."""
        partitions: Partitions = [[] for _ in range(count)]
        sizes = np.zeros(count, np.int64)
        for shard in filter(_is_routed, shards):
            first, offsets, _, own_sizes = shard.label
            sizes[first : first + len(own_sizes)] += own_sizes
            parts = zip(pairwise(offsets.tolist()), own_sizes.tolist(), strict=True)
            for number, ((start, stop), size) in enumerate(parts, first):
                if stop > start:
                    partitions[number].append(Shard(shard.stored, start, stop, size))
        self.stats.stages[-1].partition_rows += map(rows_of, partitions)
        self.stats.stages[-1].partition_bytes += sizes.tolist()
        return Routed(partitions, list(filterfalse(_is_routed, shards)))

    def shuffle(
        self, name: str, tasks: Sequence[Task], hash: Hash, combiner: NewCombiner | None = None
    ) -> tuple[Partitions, Placement]:
        """Bring equal keys together, in partitions of a good size for one reducer."""
        count = self.sizes.partition_count(sum(task.size for task in tasks))
        partitions, starts = self.route_merged(name, tasks, HashPartitioner(hash, count), combiner)
        return self.split_by_hash(partitions, Placement(count, starts), hash, combiner)

    def split_by_hash(
        self, partitions: Partitions, placement: Placement, hash: Hash, combiner: NewCombiner | None
    ) -> tuple[Partitions, Placement]:
        """Split the partitions that are too large for one reducer."""
        depth = placement.depth

        def deeper(large: Partitions) -> list[Partitions]:
            nonlocal depth
            depth += 1
            counts = map(self.sizes.parts_needed, large)
            parts = self.split(large, [HashPartitioner(hash, n, depth) for n in counts], combiner)
            return [own.partitions for own in parts]

        partitions = self.within_memory(partitions, deeper)
        return list(filter(None, partitions)), placement.only(partitions)._replace(depth=depth)

    def within_memory(
        self, partitions: Partitions, split: Callable[[Partitions], list[Partitions]]
    ) -> Partitions:
        """Split the partitions that are too large, until only single keys are."""
        entries = [(shards, math.inf) for shards in partitions]  # each with its parent's size
        while large := {
            number: shards
            for number, (shards, before) in enumerate(entries)
            if self.sizes.parts_needed(shards) > 1 and size_of(shards) < WORTH_SPLITTING * before
        }:
            parts = dict(zip(large, split(list(large.values())), strict=True))
            entries = [
                (part, size_of(shards) if number in parts else before)
                for number, (shards, before) in enumerate(entries)
                for part in parts.get(number, [shards])
            ]
        return [shards for shards, _ in entries]

    def split(
        self,
        large: Partitions,
        partitioners: Sequence[Partitioner],
        combiner: NewCombiner | None = None,
        fuse: Fuse = Mapper.after,
    ) -> list[Routed]:
        """Route each partition by its own partitioner, all in one stage."""
        groups = self.read_each(large)
        object_bytes = self.object_bytes(list(chain.from_iterable(groups)))
        mappers = (Mapper(partitioner, object_bytes, combiner) for partitioner in partitioners)
        routed = self.run_each("split partitions", list(map(fuse, mappers, groups)))
        return list(map(self._by_partition, routed, [own.count for own in partitioners]))


def _is_routed(shard: Shard) -> bool:
    return isinstance(shard.label, Route)


def _joined(shards: Iterable[Shard]) -> list[Shard]:
    """Neighbouring partitions' shards, with the parts of each chunk joined into one."""
    parts: dict[Stored, Shard] = {}
    for shard in shards:
        if before := parts.get(shard.stored):
            shard = before._replace(stop=shard.stop, nbytes=before.nbytes + shard.nbytes)
        parts[shard.stored] = shard
    return list(parts.values())
