"""Counting each key's rows, with Polars only for the keys that raymr's kernels do not take."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from raymr.columns.batch import require_distinct
from raymr.columns.key_counter import KeyCounter
from raymr.columns.row_keys import is_key_type
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import then
from raymr.plan.facts import OrderNeed
from raymr.plan.groups import GroupingOfRows
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.tables.groups import as_keys, count_keys, hash_counted


@frozen
class CountBy(GroupingOfRows):
    action = "count, combined first"

    def schema_from(self, schema: pa.Schema) -> pa.Schema:
        require_distinct([*self.keys, "count"])
        return pa.schema([*map(schema.field, self.keys), pa.field("count", pa.int64())])

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [self.keys]

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        """One key of text or integers is counted by raymr's own kernels, which are the faster."""
        assert self.facts.schema is not None
        key = self.facts.schema.field(0)
        if len(self.keys) > 1 or not is_key_type(key.type):
            # This imports Polars, which takes longer than a small run.
            from raymr.plan.expressions import count_by_expression

            return count_by_expression(self.inputs, self.keys).lower(coordinator)
        keys = then(self.tasks_in, partial(as_keys, key.name))
        grouped = self.gather_groups(coordinator, keys, partial(hash_counted, key.type), KeyCounter)
        return replace(grouped, tasks=then(grouped.tasks, partial(count_keys, key)))
