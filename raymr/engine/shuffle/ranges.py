"""The range shuffle: partitions that hold consecutive ranges of an order, each unsorted inside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.shuffle.partitioners import Order, RangePartitioner
from raymr.engine.shuffle.sampling import are_mingled, quantiles, sampled
from raymr.engine.task import Shard, Task, reduce_tasks, size_of, then

# The output of one task in this many is stored and sampled before the others are routed.
TASKS_PER_SAMPLE = 8


@dataclass(frozen=True)
class RangeShuffle:
    """Equal rows share a partition, unless it `spreads_ties`, which keeps them in input order."""

    coordinator: ShuffleCoordinator
    order: Order
    spreads_ties: bool = False

    def of_tasks(self, name: str, tasks: Sequence[Task]) -> Partitions:
        """Sample a few tasks. If their samples agree, route the rest without storing them first."""
        coordinator = self.coordinator
        count = min(len(tasks), max(2, coordinator.workers, len(tasks) // TASKS_PER_SAMPLE))
        few = [tasks[(2 * n + 1) * len(tasks) // (2 * count)] for n in range(count)]
        stored = self._sampled(name, few)
        rest = [task for task in tasks if task not in stored]
        samples = [concat(shard.label for shard in shards) for shards in stored.values() if shards]
        if not (rest and samples and are_mingled(samples, self.order)):
            stored |= self._sampled(name, rest)
            return self.of_shards([shard for task in tasks for shard in stored[task]])
        shards = list(chain.from_iterable(stored.values()))
        partitions = coordinator.sizes.partition_count(size_of(shards) * len(tasks) // count)
        readers = [
            own for t in tasks for own in (reduce_tasks([stored[t]]) if t in stored else [t])
        ]
        return self.by_guess("route by range", readers, quantiles(shards, self.order, partitions))

    def of_shards(self, shards: list[Shard]) -> Partitions:
        """For shards that `sampled` has labelled."""
        coordinator, partitions = self.coordinator, [shards]
        if shards and (count := coordinator.sizes.partition_count(size_of(shards))) > 1:
            partitioner = self._partitioner(quantiles(shards, self.order, count))
            partitions = coordinator.route("route by range", coordinator.read(shards), partitioner)
        return coordinator.within_memory(partitions, self._narrower)

    def by_guess(self, name: str, tasks: Sequence[Task], bounds: Any) -> Partitions:
        """In one pass. Poor bounds are mended afterwards."""
        partitions, _ = self.coordinator.route_merged(name, tasks, self._partitioner(bounds))
        return self.coordinator.within_memory(partitions, self._narrower)

    def sampling(self, tasks: Sequence[Task]) -> list[Task]:
        """The tasks, with their chunks labelled as `of_shards` needs them."""
        return then(tasks, partial(sampled, keys_of=self.order.keys_of))

    def _sampled(self, name: str, tasks: list[Task]) -> dict[Task, list[Shard]]:
        outputs = self.coordinator.stream(name, self.sampling(tasks), len(tasks)) if tasks else []
        return dict(zip(tasks, outputs, strict=True))

    def _narrower(self, large: Partitions) -> list[Partitions]:
        coordinator = self.coordinator
        sampling = list(map(self.sampling, coordinator.read_each(large)))
        large = coordinator.run_each("sample partitions", sampling)
        bounds = (quantiles(s, self.order, coordinator.sizes.parts_needed(s)) for s in large)
        parts = coordinator.split(large, list(map(self._partitioner, bounds)))
        return [own.partitions for own in parts]

    def _partitioner(self, bounds: Any) -> RangePartitioner:
        plain = RangePartitioner(self.order, bounds)
        has_ties = self.spreads_ties and len(bounds) > 1 and plain.has_equal_bounds
        return replace(plain, progress=0) if has_ties else plain
