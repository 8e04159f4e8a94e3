"""Running stages and grouping their shards by partition. Only references and sizes pass here."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from raymr.engine.attempt import Runner
from raymr.engine.chunks import concat, gathered, runs
from raymr.engine.compiled import Array
from raymr.engine.context import memory, timed
from raymr.engine.mapper import Combiner, Mapper, buffer_bytes
from raymr.engine.partitioners import HashPartitioner, Order, Partitioner, RangePartitioner
from raymr.engine.scheduler import Scheduler
from raymr.engine.settings import MB, Settings
from raymr.engine.stats import Stage, Stats
from raymr.engine.task import Labelled, Shard, Stored, Task, reduce_tasks, size_of, then

Partitions = list[list[Shard]]

# A reducer's hash table or sort of this much input still runs from the CPU's cache.
IDEAL_PARTITION_BYTES = 8 * MB
# A partition smaller than this costs more to schedule than to reduce.
MIN_PARTITION_BYTES = 1 * MB
# Routing slows down beyond this many partitions, so there are more only if memory demands it.
IDEAL_FAN_OUT = 64
# More would make shards too small. Partitions that come out too large are split again instead.
MAX_FAN_OUT = 256
# An object costs Ray over a millisecond, and one under 100 KB stays in the driver's heap. Taking
# a part of one is free in shared memory, but from a disk or another node the whole of it comes.
MIN_OBJECT_BYTES, MAX_OBJECT_BYTES = 1 * MB, 16 * MB
# Enough tasks for the actors to finish a stage together, few enough to keep shards large.
TASKS_PER_WORKER = 8
# Each task has its own scheduling, shards and combiner, which shows on less input than this.
WORTHWHILE_TASK_BYTES = 32 * MB
SAMPLES_PER_CHUNK = 128


class ShuffleCoordinator:
    """Lives in the driver for one result. A job's plan is ordinary Python that calls it."""

    def __init__(self, runner: Runner, settings: Settings, user_code: bool) -> None:
        self.settings, self.user_code = settings, user_code
        self.workers = runner.workers
        self.stats = Stats(runner.name, self.workers)
        self.scheduler = Scheduler(runner, settings, self.stats)
        # Reducers need several times their input, for tables, sort orders and results.
        self.partition_limit = max(1, settings.memory_bytes // 8)
        # A user's function may spend long on each record, so even a few are worth sharing out.
        self._least_bytes = 1 if user_code and self.workers > 1 else MIN_PARTITION_BYTES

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
        """Partitions may share an object as long as all that they share fits in shared memory."""
        share = self.scheduler.runner.shared_bytes / 2 / max(sum(task.size for task in tasks), 1)
        # Python records are much smaller as pickles than the memory that their size stands for.
        least = MIN_OBJECT_BYTES * (4 if self.user_code else 1)
        size = max(
            least, min(int(share * buffer_bytes(self.settings.memory_bytes)), MAX_OBJECT_BYTES)
        )
        return Mapper(partitioner, size, combiner)

    def by_partition(self, routed: Iterable[Shard], count: int) -> Partitions:
        """Group the shards that mappers made in the last stage."""
        partitions: Partitions = [[] for _ in range(count)]
        for shard in routed:
            for number, (start, stop) in enumerate(
                pairwise(shard.label.offsets.tolist()), shard.label.first
            ):
                if stop > start:
                    partitions[number].append(shard.part(start, stop))
        self.stats.stages[-1].partition_bytes = list(map(size_of, partitions))
        return partitions

    def shuffle(
        self,
        name: str,
        tasks: Sequence[Task],
        words: Callable[[Any], Array],
        combiner: Callable[[], Combiner] | None = None,
    ) -> Partitions:
        """Bring equal keys together, in partitions of a good size for one reducer."""
        mapper = self.hash_mapper(tasks, words, combiner)
        return self.by_hash(self.run(name, then(tasks, mapper)), mapper)

    def hash_mapper(
        self,
        tasks: Sequence[Task],
        words: Callable[[Any], Array],
        combiner: Callable[[], Combiner] | None = None,
    ) -> Mapper:
        count = self.partition_count(sum(task.size for task in tasks))
        return self.mapper(tasks, HashPartitioner(words, count), combiner)

    def by_hash(self, routed: list[Shard], mapper: Mapper) -> Partitions:
        """The second half of `shuffle`, for the shards that a `hash_mapper` made."""
        partitions = self._merge_small(self.by_partition(routed, mapper.partitioner.count), routed)

        def split(shards: list[Shard], count: int, depth: int) -> Partitions:
            assert isinstance(mapper.partitioner, HashPartitioner)
            deeper = replace(mapper.partitioner, count=count, depth=depth)
            return self.route("split partition", self.read(shards), deeper, mapper.combiner)

        return self._within_memory(partitions, split)

    def sort(self, name: str, tasks: Sequence[Task], order: Order) -> Partitions:
        """Partitions that hold consecutive ranges of `order`. Each is still unsorted inside."""
        return self.by_range(self.run(name, then(tasks, sampled)), order)

    def by_range(self, shards: list[Shard], order: Order) -> Partitions:
        """`sort` for shards that `sampled` has labelled."""
        partitions = self._cut(order, shards, self.partition_count(size_of(shards)))
        return self._within_memory(partitions, partial(self._cut_again, order))

    def sort_by_guess(
        self, name: str, tasks: Sequence[Task], guess: RangePartitioner
    ) -> Partitions:
        """`sort` in one pass, with bounds that need no sample. Poor ones are mended afterwards."""
        shards = self.run(name, then(tasks, self.mapper(tasks, guess)))
        partitions = self._merge_small(self.by_partition(shards, guess.count), shards)
        return self._within_memory(partitions, partial(self._cut_again, guess.order))

    def read(self, shards: Sequence[Shard]) -> list[Task]:
        """Tasks that yield the shards' chunks, in order."""
        return reduce_tasks(runs(shards, self.task_bytes(size_of(shards)), lambda s: s.nbytes))

    def task_bytes(self, total: int) -> int:
        """How much of `total` one map task should take."""
        many, few = (total // (each * self.workers) + 1 for each in (TASKS_PER_WORKER, 2))
        wanted = max(many, min(few, WORTHWHILE_TASK_BYTES), self._least_bytes)
        return min(wanted, 256 * MB, 2 * self.partition_limit)

    def partition_count(self, size: int) -> int:
        if self.settings.partitions:
            return self.settings.partitions
        busy = min(size // self._least_bytes, 2 * self.workers)
        ideal = min(math.ceil(size / IDEAL_PARTITION_BYTES), IDEAL_FAN_OUT)
        needed = min(math.ceil(1.5 * size / self.partition_limit), MAX_FAN_OUT)
        return max(1, busy, ideal, needed)

    def _cut(self, order: Order, shards: list[Shard], count: int) -> Partitions:
        if count == 1 or not shards:
            return [shards]
        partitioner = RangePartitioner(order, quantiles(shards, order, count))
        return self.route("route by range", self.read(shards), partitioner)

    def _cut_again(self, order: Order, shards: list[Shard], count: int, depth: int) -> Partitions:
        return self._cut(
            order, self.run("sample partition", then(self.read(shards), sampled)), count
        )

    def _within_memory(
        self,
        partitions: Partitions,
        split: Callable[[list[Shard], int, int], Partitions],
        depth: int = 1,
    ) -> Partitions:
        """Split each partition that is too large, until only single keys are."""
        result = []
        for shards in partitions:
            size, rows = size_of(shards), sum(shard.rows for shard in shards)
            if size <= self.partition_limit or rows == 1:
                result.append(shards)
                continue
            count = min(math.ceil(2 * size / self.partition_limit), MAX_FAN_OUT)
            for part in filter(None, split(shards, count, depth)):
                shrank = size_of(part) < 0.75 * size
                result += self._within_memory([part], split, depth + 1) if shrank else [part]
        return result

    def _merge_small(self, partitions: Partitions, routed: list[Shard]) -> Partitions:
        """Merge neighbours, keeping their shards in the order in which they were made."""
        if self.settings.partitions:
            return partitions
        total = size_of(routed)
        place = {shard.stored: number for number, shard in enumerate(routed)}
        return [
            sorted(_joined(chain.from_iterable(group)), key=lambda shard: place[shard.stored])
            for group in runs(partitions, total // self.partition_count(total), size_of)
        ]


def stored_size() -> int:
    """How large a chunk should be that waits for a later stage."""
    return min(memory() // 16, 8 * MB)


def stored(chunks: Iterable[Any]) -> Iterator[Any]:
    """The same rows, in chunks that are worth an object each."""
    return timed("shuffle", gathered(timed("kernel", chunks), stored_size()))


def sampled(chunks: Iterable[Any]) -> Iterator[Labelled]:
    """Label chunks with a seeded sample of their rows."""
    for chunk in stored(chunks):
        yield Labelled(sample_of(chunk), chunk)


def sample_of(chunk: Any) -> Any:
    count = min(SAMPLES_PER_CHUNK, len(chunk) // 16 + 1)
    return chunk.take(np.random.default_rng(len(chunk)).integers(len(chunk), size=count))


def quantiles(shards: Sequence[Shard], order: Order, count: int) -> Any:
    """The sample rows that cut `sampled` shards into `count` ranges of equal size."""
    sample = concat(shard.label for shard in shards)
    weights = np.concatenate([np.full(len(s.label), s.nbytes / len(s.label)) for s in shards])
    ranked = order.argsort(sample)
    below = np.cumsum(weights[ranked])
    cuts = np.searchsorted(below, below[-1] * np.arange(1, count) / count)
    return sample.take(ranked[np.unique(cuts)])


def _joined(shards: Iterable[Shard]) -> list[Shard]:
    """Neighbouring partitions' shards, with the parts of each chunk joined into one."""
    parts: dict[Stored, Shard] = {}
    for shard in shards:
        if before := parts.get(shard.stored):
            shard = before._replace(stop=shard.stop, nbytes=before.nbytes + shard.nbytes)
        parts[shard.stored] = shard
    return list(parts.values())
