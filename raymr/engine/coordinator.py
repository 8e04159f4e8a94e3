"""Running stages and grouping their shards by partition. Only references and sizes pass here."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any

from raymr.engine.attempt import Runner
from raymr.engine.chunks import runs
from raymr.engine.compiled import Array
from raymr.engine.mapper import Combiner, Mapper
from raymr.engine.partitioners import HashPartitioner, Order, Partitioner, RangePartitioner
from raymr.engine.sampling import quantiles, sampled
from raymr.engine.scheduler import Scheduler
from raymr.engine.settings import Settings
from raymr.engine.sizes import Sizes
from raymr.engine.stats import Stage, Stats
from raymr.engine.task import Shard, Stored, Task, reduce_tasks, size_of, then

Partitions = list[list[Shard]]

# A part that keeps more of its partition than this is mostly one key, and is not split again.
WORTH_SPLITTING = 0.75


class ShuffleCoordinator:
    """Lives in the driver for one result. A job's plan is ordinary Python that calls it."""

    def __init__(self, runner: Runner, settings: Settings, user_code: bool) -> None:
        self.settings, self.workers = settings, runner.workers
        self.stats = Stats(runner.name, self.workers)
        self.scheduler = Scheduler(runner, settings, self.stats)
        self.sizes = Sizes(settings, self.workers, user_code)

    def stream(self, name: str, tasks: Sequence[Task], ahead: int) -> Iterator[list[Shard]]:
        """Each task's shards, in task order, with at most `ahead` tasks begun beyond it."""
        stage = Stage(name, len(tasks))
        self.stats.stages.append(stage)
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
        for shards in self.stream(name, tasks, 2 * self.workers - 1):
            yield from self.take(shards)

    def take(self, shards: Iterable[Shard]) -> Iterator[Any]:
        """Fetch each shard and let go of it."""
        for shard in shards:
            self.scheduler.poll()
            yield self.scheduler.fetch(shard)
            shard.release()

    def route(
        self,
        name: str,
        tasks: Sequence[Task],
        partitioner: Partitioner,
        combiner: Callable[[], Combiner] | None = None,
    ) -> Partitions:
        """The shards of each of the partitioner's partitions."""
        shards = self.run(name, then(tasks, self.mapper(tasks, partitioner, combiner)))
        return self.by_partition(shards, partitioner.count)

    def mapper(
        self,
        tasks: Sequence[Task],
        partitioner: Partitioner,
        combiner: Callable[[], Combiner] | None = None,
    ) -> Mapper:
        return Mapper(partitioner, self.object_bytes(tasks), combiner)

    def object_bytes(self, tasks: Sequence[Task]) -> int:
        total = sum(task.size for task in tasks)
        return self.sizes.object_bytes(total, self.scheduler.runner.shared_bytes)

    def by_partition(self, routed: Iterable[Shard], count: int) -> Partitions:
        """Group the shards that mappers made in the last stage."""
        partitions: Partitions = [[] for _ in range(count)]
        for shard in routed:
            first, offsets = shard.label
            for number, (start, stop) in enumerate(pairwise(offsets.tolist()), first):
                if stop > start:
                    partitions[number].append(shard.part(start, stop))
        self.stats.stages[-1].partition_bytes += map(size_of, partitions)
        return partitions

    def shuffle(
        self,
        name: str,
        tasks: Sequence[Task],
        words: Callable[[Any], Array],
        combiner: Callable[[], Combiner] | None = None,
    ) -> Partitions:
        """Bring equal keys together, in partitions of a good size for one reducer."""
        count = self.sizes.partition_count(sum(task.size for task in tasks))
        partitions = self._route_merged(name, tasks, HashPartitioner(words, count), combiner)

        def deeper(large: Partitions, depth: int) -> list[Partitions]:
            counts = map(self.sizes.parts_needed, large)
            return self._split(large, [HashPartitioner(words, n, depth) for n in counts], combiner)

        return self._within_memory(partitions, deeper)

    def sort(self, name: str, tasks: Sequence[Task], order: Order) -> Partitions:
        """Partitions that hold consecutive ranges of `order`. Each is still unsorted inside."""
        return self.by_range(self.run(name, then(tasks, sampled)), order)

    def by_range(self, shards: list[Shard], order: Order) -> Partitions:
        """`sort` for shards that `sampled` has labelled."""
        partitions = [shards]
        if shards and (count := self.sizes.partition_count(size_of(shards))) > 1:
            partitioner = RangePartitioner(order, quantiles(shards, order, count))
            partitions = self.route("route by range", self.read(shards), partitioner)
        return self._within_memory(partitions, partial(self._narrower, order))

    def sort_by_guess(
        self, name: str, tasks: Sequence[Task], guess: RangePartitioner
    ) -> Partitions:
        """`sort` in one pass, with bounds that need no sample. Poor ones are mended afterwards."""
        partitions = self._route_merged(name, tasks, guess)
        return self._within_memory(partitions, partial(self._narrower, guess.order))

    def read(self, shards: Sequence[Shard]) -> list[Task]:
        """Tasks that yield the shards' chunks, in order."""
        return self.read_each([shards])[0]

    def read_each(self, groups: Sequence[Sequence[Shard]]) -> list[list[Task]]:
        limit = self.sizes.task_bytes(sum(map(size_of, groups)))
        return [reduce_tasks(runs(shards, limit, lambda shard: shard.nbytes)) for shards in groups]

    def _within_memory(
        self, partitions: Partitions, split: Callable[[Partitions, int], list[Partitions]]
    ) -> Partitions:
        """Split the partitions that are too large, until only single keys are."""
        entries = [(shards, math.inf) for shards in partitions]  # each with its parent's size
        depth = 1
        while large := {
            number: shards
            for number, (shards, before) in enumerate(entries)
            if self.sizes.parts_needed(shards) > 1 and size_of(shards) < WORTH_SPLITTING * before
        }:
            parts = dict(zip(large, split(list(large.values()), depth), strict=True))
            entries = [
                (part, size_of(shards) if number in parts else before)
                for number, (shards, before) in enumerate(entries)
                for part in parts.get(number, [shards])
            ]
            depth += 1
        return [shards for shards, _ in entries]

    def _narrower(self, order: Order, large: Partitions, depth: int) -> list[Partitions]:
        sampling = [then(tasks, sampled) for tasks in self.read_each(large)]
        large = self.run_each("sample partitions", sampling)
        bounds = (quantiles(shards, order, self.sizes.parts_needed(shards)) for shards in large)
        return self._split(large, [RangePartitioner(order, own) for own in bounds])

    def _split(
        self,
        large: Partitions,
        partitioners: Sequence[Partitioner],
        combiner: Callable[[], Combiner] | None = None,
    ) -> list[Partitions]:
        """Route each partition by its own partitioner, all in one stage."""
        groups = self.read_each(large)
        everything = list(chain.from_iterable(groups))
        mapper = self.mapper(everything, partitioners[0], combiner)
        mappers = (replace(mapper, partitioner=partitioner) for partitioner in partitioners)
        routed = self.run_each("split partitions", list(map(then, groups, mappers)))
        return [
            self.by_partition(own, p.count) for own, p in zip(routed, partitioners, strict=True)
        ]

    def run_each(self, name: str, groups: list[list[Task]]) -> list[list[Shard]]:
        """Run groups of tasks as one stage. Returns each group's shards."""
        tasks = list(chain.from_iterable(groups))
        outputs = self.stream(name, tasks, len(tasks))
        return [list(chain.from_iterable(islice(outputs, len(group)))) for group in groups]

    def _route_merged(
        self,
        name: str,
        tasks: Sequence[Task],
        partitioner: Partitioner,
        combiner: Callable[[], Combiner] | None = None,
    ) -> Partitions:
        """`route`, with small neighbours merged and their shards in the order of their making."""
        routed = self.run(name, then(tasks, self.mapper(tasks, partitioner, combiner)))
        partitions = self.by_partition(routed, partitioner.count)
        if self.settings.partitions:
            return partitions
        total = size_of(routed)
        place = {shard.stored: number for number, shard in enumerate(routed)}
        return [
            sorted(_joined(chain.from_iterable(group)), key=lambda shard: place[shard.stored])
            for group in runs(partitions, total // self.sizes.partition_count(total), size_of)
        ]


def _joined(shards: Iterable[Shard]) -> list[Shard]:
    """Neighbouring partitions' shards, with the parts of each chunk joined into one."""
    parts: dict[Stored, Shard] = {}
    for shard in shards:
        if before := parts.get(shard.stored):
            shard = before._replace(stop=shard.stop, nbytes=before.nbytes + shard.nbytes)
        parts[shard.stored] = shard
    return list(parts.values())
