"""The range shuffle: partitions that hold consecutive ranges of an order, each unsorted inside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Generic

from raymr.base.units import MB
from raymr.engine.chunks import concat
from raymr.engine.scheduling.lifetimes import expect_two_stages
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.partitioners import Order, RangePartitioner
from raymr.engine.shuffle.sampling import label_with_samples, quantiles, samples_overlap
from raymr.engine.task import C, Partitions, Shard, Task, reduce_tasks, size_of, then

# The output of one task in this many is stored and sampled before the others are routed.
TASKS_PER_SAMPLE = 8
# So little is all stored at once, since it may well make one range, which needs no routing.
SMALL_BYTES = 8 * MB


@dataclass(frozen=True)
class RangeShuffle(Generic[C]):
    """Equal rows share a partition, unless it `spreads_ties`, which keeps them in input order."""

    coordinator: ShuffleCoordinator
    order: Order[C]
    spreads_ties: bool = False

    def of_tasks(self, name: str, tasks: Sequence[Task]) -> Partitions:
        """Sample a few tasks. If their samples agree, route the rest without storing them first."""
        coordinator = self.coordinator
        count = min(len(tasks), max(2, coordinator.workers, len(tasks) // TASKS_PER_SAMPLE))
        if sum(task.size for task in tasks) <= SMALL_BYTES:
            count = len(tasks)
        few = [tasks[(2 * n + 1) * len(tasks) // (2 * count)] for n in range(count)]
        sampled = set(few)
        rest = [task for task in tasks if task not in sampled]
        expect_two_stages(few, rest)
        stored = self._store_with_samples(name, few)
        samples = [concat(shard.label for shard in shards) for shards in stored.values() if shards]
        if not (rest and samples and samples_overlap(samples, self.order)):
            stored |= self._store_with_samples(name, rest)
            return self.of_shards([shard for task in tasks for shard in stored[task]])
        shards = list(chain.from_iterable(stored.values()))
        partitions = coordinator.sizes.partition_count(size_of(shards) * len(tasks) // count)
        readers = []
        for task in tasks:
            readers += reduce_tasks([stored[task]]) if task in stored else [task]
        return self.by_guess("route by range", readers, quantiles(shards, self.order, partitions))

    def of_shards(self, shards: list[Shard]) -> Partitions:
        """For shards that `label_with_samples` has labelled."""
        coordinator = self.coordinator
        partitions = [shards]
        count = coordinator.sizes.partition_count(size_of(shards))
        if shards and count > 1:
            partitioner = self._partitioner(quantiles(shards, self.order, count))
            partitions = coordinator.route("route by range", coordinator.read(shards), partitioner)
        return coordinator.within_memory(partitions, self._split_by_sample)

    def by_guess(self, name: str, tasks: Sequence[Task], bounds: C) -> Partitions:
        """Route in one pass. Where the bounds were poor, ranges are merged or split afterwards."""
        coordinator = self.coordinator
        partitioner = self._partitioner(bounds)
        shards = coordinator.run_mappers(name, tasks, partitioner)
        buckets = coordinator.group_by_partition(shards, partitioner.count).partitions
        partitions, _ = coordinator.merge_small(buckets, shards)
        return coordinator.within_memory(partitions, self._split_by_sample)

    def sampling(self, tasks: Sequence[Task]) -> list[Task]:
        """The tasks, with their chunks labelled as `of_shards` needs them."""
        return then(tasks, partial(label_with_samples, keys_of=self.order.keys_of))

    def _store_with_samples(self, name: str, tasks: list[Task]) -> dict[Task, list[Shard]]:
        outputs = self.coordinator.stream(name, self.sampling(tasks), len(tasks)) if tasks else []
        return dict(zip(tasks, outputs, strict=True))

    def _split_by_sample(self, large: Partitions) -> list[Partitions]:
        coordinator = self.coordinator
        sampling = list(map(self.sampling, coordinator.read_each(large)))
        large = coordinator.run_each("sample partitions", sampling)
        partitioners = []
        for shards in large:
            bounds = quantiles(shards, self.order, coordinator.sizes.parts_needed(shards))
            partitioners.append(self._partitioner(bounds))
        return [parts.partitions for parts in coordinator.split(large, partitioners)]

    def _partitioner(self, bounds: C) -> RangePartitioner[C]:
        plain = RangePartitioner(self.order, bounds)
        has_ties = self.spreads_ties and len(bounds) > 1 and plain.has_equal_bounds
        return replace(plain, progress=0) if has_ties else plain
