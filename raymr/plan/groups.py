"""Column steps that need each group of rows in one task."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from raymr.columns.batch import require_distinct
from raymr.columns.hashing import HashOf
from raymr.columns.key_counter import KeyCounter
from raymr.columns.row_keys import is_key_type
from raymr.columns.sort_key import SortKey
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.mapper import NewCombiner, combined
from raymr.engine.shuffle.partitioners import Hash
from raymr.engine.task import Step, Task, reduce_tasks, size_of, then, unchanged
from raymr.plan.columns import ColumnStep
from raymr.plan.facts import Facts, OrderNeed, Partitioning
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.tables.groups import (
    Firsts,
    Folding,
    as_keys,
    counts,
    firsts,
    folded,
    hash_counted,
    leaders,
)
from raymr.tables.schemas import require_keys, require_order


@frozen
class Grouping(ColumnStep):
    """It shuffles its input by `keys`, unless an earlier shuffle has gathered the groups."""

    keys: tuple[str, ...]

    def __str__(self) -> str:
        keys = ", ".join(self.keys)
        if not keys:
            return f"gather and {self.action}"
        together = self.input.facts.is_partitioned_within(self.keys)
        return f"{'group in place' if together else 'shuffle'} by {keys}: {self.action}"

    @property
    def action(self) -> str:
        raise NotImplementedError

    @property
    def keeps_keys(self) -> bool:
        return True

    def schema_from(self, schema: pa.Schema) -> pa.Schema | None:
        return schema

    def unchecked(self, facts: Facts) -> Facts:
        return Facts(facts.schema, facts.typed)

    def checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        require_distinct(self.keys)
        require_keys(schema, self.keys)
        result = Facts.of(self.schema_from(schema))
        keyed = self.keys and self.keeps_keys
        return replace(result, partitioning=Partitioning(self.keys)) if keyed else result

    def order_needed(self, own: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL

    def grouped(
        self,
        coordinator: ShuffleCoordinator,
        tasks: list[Task],
        hash: Hash,
        combiner: NewCombiner | None = None,
    ) -> Ready:
        """Tasks that each read whole groups, in input order. `tasks` follow from the input's."""
        before = self.input.facts.partitioning
        combining = then(tasks, partial(combined, new_combiner=combiner)) if combiner else tasks
        if not self.keys:
            shards = [shard for own in coordinator.store("gather", combining) for shard in own]
            return self.ready([Task("the table", unchanged, [shards], size_of(shards))])
        if before and before.placement and self.input.facts.is_partitioned_within(self.keys):
            stored = coordinator.store("keep partitions", combining)
            partitions, placement = coordinator.split_by_hash(
                stored, before.placement, hash, combiner
            )
            columns = before.columns if placement.depth == before.placement.depth else self.keys
        else:
            name, columns = f"shuffle by {', '.join(self.keys)}", self.keys
            partitions, placement = coordinator.shuffle(name, tasks, hash, combiner)
        partitioning = self.facts.partitioning and Partitioning(columns, placement)
        return self.ready(reduce_tasks(partitions), partitioning=partitioning)

    def reduced(
        self, coordinator: ShuffleCoordinator, step: Step, combiner: NewCombiner | None = None
    ) -> Ready:
        grouped = self.grouped(coordinator, self.tasks_in, HashOf(self.keys), combiner)
        return replace(grouped, tasks=then(grouped.tasks, step))


@frozen
class Distinct(Grouping):
    """Without `keys`, it is by all the columns, once those are known."""

    action = "keep each first row"

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", self.keys or tuple(self.input.facts.names))
        super().__post_init__()

    @property
    def chooses_by_position(self) -> bool:
        return bool(self.keys) and set(self.keys) != set(self.input.facts.names)

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted.union(self.keys)]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.reduced(coordinator, partial(firsts, self.keys), partial(Firsts, self.keys))


@frozen
class GroupTop(Grouping):
    order: SortKey
    count: int

    chooses_by_position = True

    @property
    def action(self) -> str:
        return f"keep the first {self.count:,} by {self.order}"

    def schema_from(self, schema: pa.Schema) -> pa.Schema:
        require_order(schema, self.order)
        return schema

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted.union(self.keys, self.order.names)]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        fold = partial(leaders, self.keys, self.order, self.count)
        return self.reduced(coordinator, partial(folded, fold), partial(Folding, fold))


@frozen
class CountBy(Grouping):
    """Without `keys`, it is by all the columns, once those are known."""

    action = "count, combined first"

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", self.keys or tuple(self.input.facts.names))
        super().__post_init__()

    def schema_from(self, schema: pa.Schema) -> pa.Schema:
        require_distinct([*self.keys, "count"])
        return pa.schema([*map(schema.field, self.keys), pa.field("count", pa.int64())])

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [self.keys]

    def order_needed(self, own: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        """One key of text or integers is counted by raymr's own kernels, which are the faster."""
        assert self.facts.schema is not None
        key = self.facts.schema.field(0)
        if len(self.keys) > 1 or not is_key_type(key.type):
            from raymr.plan.expressions import counting

            return counting(self.inputs, self.keys).lower(coordinator)
        keys = then(self.tasks_in, partial(as_keys, key.name))
        grouped = self.grouped(coordinator, keys, partial(hash_counted, key.type), KeyCounter)
        return replace(grouped, tasks=then(grouped.tasks, partial(counts, key)))
