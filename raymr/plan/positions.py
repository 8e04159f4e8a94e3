"""The nodes that need each row's position, which is known once all rows before it are."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa

from raymr.columns.batch import require_distinct
from raymr.columns.sort_key import by
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Step, Task, counting_tasks, then
from raymr.plan.columns import ColumnStep, same_names
from raymr.plan.facts import Facts, Ordering, OrderNeed
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.records import positions
from raymr.records.sorting import KEY, without_keys


@frozen
class Positional(Node):
    """Its input is steady or gets a pin, so its own order is steady."""

    chooses_by_position = True

    def from_positions(self, coordinator: ShuffleCoordinator, step: Step) -> list[Task]:
        shards = chain.from_iterable(coordinator.store("count rows", self.tasks_in))
        return counting_tasks(coordinator.spread(list(shards)), step)


@frozen
class IndexRows(Positional, ColumnStep):
    def __str__(self) -> str:
        return "add an index"

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        require_distinct(["index", *schema.names])
        changed = facts.changed(
            schema.insert(0, pa.field("index", pa.int64())), same_names(schema.names)
        )
        return replace(changed, partitioning=None, steady=True)

    def derive_unchecked(self, facts: Facts) -> Facts:
        return replace(super().derive_unchecked(facts), steady=True)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        node = self if "index" in wanted else self.input
        return node, [wanted - {"index"}]

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(self.from_positions(coordinator, positions.index_rows))


@frozen
class IndexRecords(Positional):
    def __str__(self) -> str:
        return "pair each record with its index"

    def derive(self) -> Facts:
        return replace(self.input.facts.changed(None, {}), typed=False, steady=True)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(self.from_positions(coordinator, positions.index_records))


@frozen
class Sample(Positional):
    fraction: float
    seed: int

    def __str__(self) -> str:
        return f"sample {self.fraction:.4g} with seed {self.seed}"

    def derive(self) -> Facts:
        return replace(self.input.facts, partitioning=None, steady=True)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        step = partial(positions.sample_rows, self.fraction, self.seed)
        return self.ready(self.from_positions(coordinator, step))


@frozen
class Shuffle(Positional):
    seed: int

    def __str__(self) -> str:
        return f"put in random order with seed {self.seed}"

    def derive(self) -> Facts:
        return replace(self.input.facts, partitioning=None, ordering=Ordering(), steady=True)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted]

    def relax_order(self, need: OrderNeed) -> Node:
        return self if need else self.input

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        is_table = self.facts.schema is not None
        drawn = self.from_positions(coordinator, partial(positions.with_draws, is_table, self.seed))
        mixed = sorted_tasks(coordinator, "shuffle", drawn, by(KEY))
        return self.ready(then(mixed, partial(without_keys, is_table)))
