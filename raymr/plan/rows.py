"""Nodes that take rows as they are, whether they are records or a table's."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.task import Labelled, then
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.records import dicts
from raymr.tables.schemas import are_alike, conformed, have_one_schema, one_schema, with_schemas


@frozen
class Union(Node):
    def __str__(self) -> str:
        return "union"

    def derive(self) -> Facts:
        first, second = (own.facts.schema for own in self.inputs)
        alike = first is not None and second is not None and are_alike(first, second)
        return Facts.of(first if alike else None)

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted, wanted]

    def order_needed(self, own: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL if own else own

    def untouched(self, side: int) -> Iterable[str]:
        return self.facts.names

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready([task for side in self.ready_inputs for task in side.tasks])


@frozen
class Limit(Node):
    count: int

    def __str__(self) -> str:
        return f"limit {self.count:,}"

    def derive(self) -> Facts:
        return replace(self.input.facts, partitioning=None)

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(
            coordinator.read(coordinator.first_rows("limit", self.tasks_in, self.count))
        )


@frozen
class Count(Node):
    """Its tasks' labels add up to the number of rows."""

    def __str__(self) -> str:
        return "count"

    def derive(self) -> Facts:
        return Facts()

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [()]

    def order_needed(self, own: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(then(self.tasks_in, count_rows))


def count_rows(chunks: Iterable[Any]) -> Iterator[Labelled]:
    yield Labelled(sum(map(len, chunks)))


@frozen
class SpreadDicts(Node):
    """Dicts as rows with all their fields, whose values need not be of one type."""

    def __str__(self) -> str:
        return "find the fields of any dicts"

    def derive(self) -> Facts:
        return Facts(ordering=self.input.facts.ordering)

    def order_needed(self, own: OrderNeed) -> OrderNeed:
        return own

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        shards = coordinator.run("find fields", then(self.tasks_in, dicts.with_fields))
        fields = tuple(dict.fromkeys(name for shard in shards for name in shard.label))
        tasks = coordinator.read(shards)
        return self.ready(then(tasks, partial(dicts.as_rows, fields)) if fields else tasks)


@frozen
class ToTable(Node):
    """All rows are seen before any goes on, since the last may widen a column's type.

    If it is not `strict`, rows whose columns differ stay as they are.
    """

    strict: bool = True

    def __str__(self) -> str:
        return "find the columns and their types"

    def derive(self) -> Facts:
        return replace(self.input.facts, typed=self.strict)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        return inputs[0] if inputs[0].facts.typed else self.over(inputs)

    def order_needed(self, own: OrderNeed) -> OrderNeed:
        return own

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        if self.facts.schema is not None:
            return self.ready(self.tasks_in)
        shards = coordinator.run("find types", then(self.tasks_in, with_schemas))
        found, tasks = [shard.label for shard in shards], coordinator.read(shards)
        if not self.strict and not have_one_schema(found):
            return self.ready(tasks)
        schema = one_schema(found)
        return self.ready(then(tasks, partial(conformed, schema)), schema=schema, typed=True)
