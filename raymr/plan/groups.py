"""Column steps that need each group of rows in one task."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from raymr.columns.batch import require_distinct
from raymr.columns.hashing import HashOf
from raymr.columns.sort_key import SortKey
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.mapper import NewCombiner, combine_chunks
from raymr.engine.shuffle.partitioners import Hash
from raymr.engine.task import Step, Task, reduce_tasks, size_of, then, unchanged
from raymr.plan.columns import ColumnStep
from raymr.plan.facts import Facts, OrderNeed, Partitioning
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.tables.groups import (
    Firsts,
    Folding,
    fold_batches,
    keep_firsts,
    keep_leaders,
)
from raymr.tables.schemas import require_keys, require_order


def order_note(order: SortKey) -> str:
    return f" in order of {order}" if order.names else ""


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

    def derive_unchecked(self, facts: Facts) -> Facts:
        return Facts(facts.schema, facts.typed)

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        require_distinct(self.keys)
        require_keys(schema, self.keys)
        result = Facts.of(self.schema_from(schema))
        keyed = self.keys and self.keeps_keys
        return replace(result, partitioning=Partitioning(self.keys)) if keyed else result

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL

    def gather_groups(
        self,
        coordinator: ShuffleCoordinator,
        tasks: list[Task],
        hash: Hash,
        combiner: NewCombiner | None = None,
    ) -> Ready:
        """Tasks that each read whole groups, in input order. `tasks` extend the input's."""
        before = self.input.facts.partitioning
        # This is for the two cases without a shuffle, whose mappers would combine by themselves.
        combining = (
            then(tasks, partial(combine_chunks, new_combiner=combiner)) if combiner else tasks
        )
        if not self.keys and combiner and len(tasks) == 1:
            return self.ready(tasks)
        if not self.keys:
            shards = [shard for part in coordinator.store("gather", combining) for shard in part]
            return self.ready([Task("the table", unchanged, [shards], size_of(shards))])
        if before and before.placement and self.input.facts.is_partitioned_within(self.keys):
            stored = coordinator.store("keep partitions", combining)
            partitions, placement = coordinator.split_by_hash(
                stored, before.placement, hash, combiner
            )
            columns = before.columns if placement.depth == before.placement.depth else self.keys
        else:
            name = f"shuffle by {', '.join(self.keys)}"
            partitions, placement = coordinator.shuffle(name, tasks, hash, combiner)
            columns = self.keys
        partitioning = Partitioning(columns, placement) if self.facts.partitioning else None
        return self.ready(reduce_tasks(partitions), replace(self.facts, partitioning=partitioning))

    def reduce_groups(
        self, coordinator: ShuffleCoordinator, step: Step, combiner: NewCombiner | None = None
    ) -> Ready:
        grouped = self.gather_groups(coordinator, self.tasks_in, HashOf(self.keys), combiner)
        return replace(grouped, tasks=then(grouped.tasks, step))


@frozen
class GroupingOfRows(Grouping):
    """Without `keys`, it is by all the columns, once those are known."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", self.keys or tuple(self.input.facts.names))
        super().__post_init__()


@frozen
class Distinct(GroupingOfRows):
    action = "keep each first row"

    @property
    def chooses_by_position(self) -> bool:
        return bool(self.keys) and set(self.keys) != set(self.input.facts.names)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted.union(self.keys)]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.reduce_groups(
            coordinator, partial(keep_firsts, self.keys), partial(Firsts, self.keys)
        )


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

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted.union(self.keys, self.order.names)]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        fold = partial(keep_leaders, self.keys, self.order, self.count)
        return self.reduce_groups(coordinator, partial(fold_batches, fold), partial(Folding, fold))
