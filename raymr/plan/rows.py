"""Nodes that take rows as they are, whether they are records or a table's."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import replace
from functools import partial

import pyarrow as pa

from raymr.columns.doubts import Doubt, with_doubt
from raymr.columns.types import common_schema
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Labelled, reduce_tasks, then
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.records import dicts
from raymr.records.pairs import Yields
from raymr.tables.schemas import cast_batches, have_one_schema, label_with_schemas, one_schema


@frozen
class Union(Node):
    def __str__(self) -> str:
        return "union"

    def derive(self) -> Facts:
        return Facts(steady=all(side.facts.steady for side in self.inputs))

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE if need is OrderNeed.NONE else OrderNeed.ALL

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready([task for side in self.ready_inputs for task in side.tasks])


@frozen
class UnionOfTables(Union):
    """Columns meet by name, in a type that holds the values of both."""

    def derive(self) -> Facts:
        schemas = [side.facts.schema for side in self.inputs]
        if any(schema is None for schema in schemas):
            return replace(super().derive(), typed=True)
        doubts = {
            field.name: doubt
            for schema in schemas
            for field in schema or ()
            if (doubt := Doubt.of(field))
        }
        common = common_schema(schemas)
        fields = (with_doubt(field, doubts.get(field.name)) for field in common)
        return replace(super().derive(), schema=pa.schema(fields, common.metadata), typed=True)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted.intersection(side.facts.names) for side in self.inputs]

    def untouched_columns(self, side: int) -> Iterable[str]:
        schema = self.facts.schema
        if not schema:
            return ()
        fields = self.inputs[side].facts.schema or ()
        return [field.name for field in fields if schema.field(field.name).type == field.type]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        schema = self.facts.schema
        tasks = []
        for side in self.ready_inputs:
            is_alike = side.facts.schema == schema
            tasks += side.tasks if is_alike else then(side.tasks, partial(cast_batches, schema))
        return self.ready(tasks)


@frozen
class Limit(Node):
    count: int

    chooses_by_position = True

    def __str__(self) -> str:
        return f"limit {self.count:,}"

    def derive(self) -> Facts:
        return replace(self.input.facts, partitioning=None, steady=True)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        shards = coordinator.first_rows("limit", self.tasks_in, self.count)
        return self.ready(reduce_tasks(coordinator.spread(shards)))


@frozen
class Peek(Limit):
    """A look at the rows that `collect` starts with. No step follows, so it needs no pin."""

    chooses_by_position = False


@frozen
class Count(Node):
    """Its tasks' labels add up to the number of rows."""

    def __str__(self) -> str:
        return "count"

    def derive(self) -> Facts:
        return Facts()

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [()]

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(then(self.tasks_in, count_rows))


def count_rows(chunks: Iterable[Sized]) -> Iterator[Labelled]:
    yield Labelled(chunks.count() if isinstance(chunks, Yields) else sum(map(len, chunks)))


@frozen
class SpreadDicts(Node):
    """Dicts as rows with all their fields, whose values need not be of one type."""

    def __str__(self) -> str:
        return "find the fields of any dicts"

    def derive(self) -> Facts:
        return Facts(ordering=self.input.facts.ordering)

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return need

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

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return need

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        if self.facts.schema is not None:
            return self.ready(self.tasks_in)
        shards = coordinator.run("find types", then(self.tasks_in, label_with_schemas))
        found = [shard.label for shard in shards]
        tasks = coordinator.read(shards)
        if not self.strict and not have_one_schema(found):
            return self.ready(tasks)
        schema = one_schema(found)
        facts = replace(self.facts, schema=schema, typed=True)
        return self.ready(then(tasks, partial(cast_batches, schema)), facts)
