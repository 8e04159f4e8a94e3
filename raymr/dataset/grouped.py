"""A table's groups, on their way to a step."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from raymr.columns.sort_key import SortKey, by
from raymr.dataset.arguments import ColumnKeys, count_of, sort_key
from raymr.dataset.keys import ComputedKeys
from raymr.plan.groups import GroupTop
from raymr.plan.sort import Sort

if TYPE_CHECKING:
    from raymr.dataset.dataset import Dataset


@dataclass(frozen=True)
class Grouped:
    """A group's rows come in input order, or sorted by `order_by`."""

    dataset: "Dataset"
    keys: tuple[str, ...]
    order: SortKey
    computed: ComputedKeys

    def agg(self, *exprs: object, **named: object) -> "Dataset":
        """One row for each group: its keys, and then these Polars aggregations."""
        from raymr.plan.expressions import Aggregate, Expressions

        key_names = self.computed.own_names(self.keys).values()
        expressions = self.computed.hidden_from(Expressions.of(exprs, named), key_names)
        rows = self.computed.added_to(self.dataset.table)
        groups = Aggregate((rows,), self.keys, expressions, self.order)
        return self.dataset.with_node(self.computed.renamed_in(groups, self.keys))

    def with_columns(self, *exprs: object, **named: object) -> "Dataset":
        """Windows: every row stays, and each expression sees one group."""
        from raymr.plan.expressions import Expressions, Window

        expressions = self.computed.hidden_from(Expressions.of(exprs, named))
        rows = self.computed.added_to(self.dataset.table)
        windows = Window((rows,), self.keys, expressions, self.order)
        return self.dataset.with_node(self.computed.dropped_from(windows))

    def top(self, k: int, key: ColumnKeys) -> "Dataset":
        """Each group's `k` largest rows. Nulls come last, and of ties the first are kept."""
        k = count_of(k=k)
        computed, columns = self.computed.including([key])
        order = by(*sort_key(columns, reverse=True, nulls_last=True).columns, *self.order.columns)
        inputs = (computed.added_to(self.dataset.table),)
        leaders = GroupTop(inputs, self.keys, order, k) if self.keys else Sort(inputs, order, k)
        return self.dataset.with_rows(computed.dropped_from(leaders))
