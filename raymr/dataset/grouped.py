"""A table's groups, on their way to a step."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from raymr.columns.sort_key import SortKey, by
from raymr.dataset.arguments import Columns, count_of, sort_key
from raymr.plan.groups import GroupTop
from raymr.plan.node import Node
from raymr.plan.sort import Sort

if TYPE_CHECKING:
    from raymr.dataset.dataset import Dataset


@dataclass(frozen=True)
class Grouped:
    """A group's rows come in input order, or sorted by the columns of `order_by`."""

    dataset: "Dataset"
    keys: tuple[str, ...]
    order: SortKey

    def agg(self, *exprs: object, **named: object) -> "Dataset":
        """One row for each group: its keys, and then these Polars aggregations."""
        from raymr.plan.expressions import Aggregate, Expressions

        expressions = Expressions.of(exprs, named)
        return self.dataset.with_node(Aggregate(self._inputs, self.keys, expressions, self.order))

    def with_columns(self, *exprs: object, **named: object) -> "Dataset":
        """Windows: every row stays, and each expression sees one group."""
        from raymr.plan.expressions import Expressions, Window

        expressions = Expressions.of(exprs, named)
        return self.dataset.with_node(Window(self._inputs, self.keys, expressions, self.order))

    def top(self, k: int, key: Columns) -> "Dataset":
        """Each group's `k` largest rows. Nulls come last, and of ties the first are kept."""
        k = count_of(k=k)
        order = by(*sort_key(key, reverse=True, nulls_last=True).columns, *self.order.columns)
        if self.keys:
            return self.dataset.with_rows(GroupTop(self._inputs, self.keys, order, k))
        return self.dataset.with_rows(Sort(self._inputs, order, k))

    @property
    def _inputs(self) -> tuple[Node]:
        return (self.dataset.table,)
