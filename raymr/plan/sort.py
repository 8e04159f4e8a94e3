"""Sorting, by columns or by Python's comparisons."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.sort_key import SortColumn, SortKey, by
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.plan.columns import ColumnStep
from raymr.plan.facts import Facts, Ordering, OrderNeed
from raymr.plan.node import Names, Node, Ready, Usage, frozen
from raymr.records.sorting import RecordOrder
from raymr.tables.schemas import require_columns, require_keys, require_order


def _sort_verb(limit: int | None) -> str:
    return "sort" if limit is None else f"keep the first {limit:,}"


@frozen
class Sort(ColumnStep):
    key: SortKey
    limit: int | None = None

    def __str__(self) -> str:
        return f"{_sort_verb(self.limit)} by {self.key}"

    def derive_unchecked(self, facts: Facts) -> Facts:
        steady = facts.steady or self._leaves_no_ties or self.limit is not None
        return Facts(facts.schema, facts.typed, ordering=Ordering(self.key), steady=steady)

    @property
    def _leaves_no_ties(self) -> bool:
        names = self.input.facts.names
        return bool(names) and set(names) <= set(self.key.names)

    @property
    def chooses_by_position(self) -> bool:
        return self.limit is not None and not self._leaves_no_ties

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        require_order(schema, self.key)
        return self.derive_unchecked(facts)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted.union(self.key.names)]

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL

    def relax_order(self, need: OrderNeed) -> Node:
        return self.input if self.limit is None and not need else self

    @property
    def is_needless(self) -> bool:
        earlier = self.input.facts.ordering
        columns = self.key.columns
        return earlier is not None and earlier.key.columns[: len(columns)] == columns

    def untouched_columns(self, side: int) -> Iterable[str]:
        return self.facts.names if self.limit is None else ()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(sorted_tasks(coordinator, "sort", self.tasks_in, self.key, self.limit))


@frozen
class SortForFolders(Sort):
    """Brings together the rows of each `name=value` folder."""

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        for name in require_columns(schema, self.key.names):
            kind = schema.field(name).type
            if pa.types.is_nested(kind):
                raise InputError(f"A folder's name cannot hold {name!r}, which is {kind}.")
        if set(schema.names) <= set(self.key.names):
            raise InputError(
                Flag("partition_by"), " names every column, which leaves none for the files."
            )
        require_keys(schema, self.key.names)
        return self.derive_unchecked(facts)


@frozen
class SortRecords(Node):
    """If the rows turn out to be a table, they are sorted by every column as `like` says."""

    order: RecordOrder
    like: SortColumn | None = None
    limit: int | None = None

    def __str__(self) -> str:
        return f"{_sort_verb(self.limit)} by {self.order}"

    def derive(self) -> Facts:
        facts = self.input.facts
        steady = facts.steady or self.order.ties_in_key_order or self.limit is not None
        return Facts(facts.schema, facts.typed, ordering=Ordering(), steady=steady)

    @property
    def chooses_by_position(self) -> bool:
        return self.limit is not None and not self.order.ties_in_key_order

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        if self.like and (names := inputs[0].facts.names):
            return Sort(inputs, by(*(replace(self.like, name=name) for name in names)), self.limit)
        return self.over(inputs)

    def relax_order(self, need: OrderNeed) -> Node:
        return self.input if self.limit is None and not need else self

    @property
    def usage(self) -> Usage:
        return Usage(user_code=self.order.is_users)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        by_columns = self.looked_up(self.inputs)
        if by_columns is not self:
            return by_columns.lower(coordinator)
        return self.ready(
            self.order.tasks(coordinator, self.tasks_in, self.limit, self.facts.schema is not None)
        )
