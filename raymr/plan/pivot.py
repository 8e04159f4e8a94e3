"""A column for each value of another: an aggregation into cells, which are then spread out."""

from functools import partial

import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import require_distinct
from raymr.columns.hashing import HashOf
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import reduce_tasks, then
from raymr.plan.columns import ColumnStep, Pick
from raymr.plan.expressions import Aggregate
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.lowering import lower_step
from raymr.plan.node import Node, Ready, frozen
from raymr.tables import pivot
from raymr.tables.expressions import Expressions, ignores_order
from raymr.tables.schemas import require_columns, require_keys
from raymr.tables.syntax import Term

FUNCTIONS = "min", "max", "first", "last", "sum", "mean", "median", "len", "item"


def pivot_of(
    rows: Node,
    on: tuple[str, ...],
    index: tuple[str, ...] | None,
    values: tuple[str, ...] | None,
    function: object,
) -> Node:
    """No rule prunes the columns below a node whose own are unknown, so they are picked here."""
    if index is None and values is None:
        raise InputError("pivot needs index=, values= or both.")
    if index is not None and values is not None:
        rows = Pick((rows,), tuple(dict.fromkeys([*index, *on, *values])))
    return Pivot((rows,), on, index, values, _function(function))


def _function(given: object) -> Expressions:
    """An expression of `pl.element()`, or none if each cell is one row."""
    if given is None:
        return Expressions(())
    if isinstance(given, pl.Expr) and Term.of(given).columns == []:
        return Expressions((given,))
    if isinstance(given, str) and given in FUNCTIONS:
        return Expressions((getattr(pl.element(), given)(),))
    raise InputError(
        f"aggregate_function is one of {', '.join(FUNCTIONS)}, or an expression of pl.element(), "
        f"not {given!r:.80}."
    )


@frozen
class Pivot(ColumnStep):
    """Only a run can tell its columns. `index` or `values` may be None, for all the others."""

    on: tuple[str, ...]
    index: tuple[str, ...] | None
    values: tuple[str, ...] | None
    function: Expressions

    def __str__(self) -> str:
        text = f"pivot on {', '.join(self.on)}"
        return f"{text}: {self.function}" if self.function.items else text

    def derive_unchecked(self, facts: Facts) -> Facts:
        return Facts(facts.schema, typed=True)

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        for names in self.on, self._index, self._values:
            require_distinct(require_columns(schema, names))
        require_keys(schema, [*self._index, *self.on])
        if not self._values:
            raise InputError(f"Cannot {self}: no column is left for the values.")
        self._cells(self.input)  # making it checks the function
        return Facts(typed=True)

    @property
    def chooses_by_position(self) -> bool:
        exprs = (pivot.applied_to(function, pl.col("values")) for function in self.function.items)
        return not all(ignores_order(Term.of(expr)) for expr in exprs)

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL if self.chooses_by_position else OrderNeed.NONE

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        cells = self._lower_cells(coordinator)
        given, made = self.input.facts.schema, cells.facts.schema
        assert given is not None and made is not None
        fields = list(map(given.field, self._index))
        label = partial(pivot.label_with_headings, self.on, len(self._values))
        shards = coordinator.run("find the new columns", then(cells.tasks, label))
        if not shards:
            return self.ready([], Facts.of(pa.schema(fields)))
        found = pivot.Headings(self.on, len(self._values))
        headings = by(*self.on).sort(concat(found.new_in(s.label) for s in shards if len(s.label)))
        names = pivot.column_names(headings, self._values)
        require_distinct([*self._index, *names])
        sources = [made.field(name) for name in self._cell_values for _ in range(len(headings))]
        fields += map(pa.Field.with_name, sources, names)
        partitions = [shards]
        if self._index:
            name = f"shuffle by {', '.join(self._index)}"
            partitions, _ = coordinator.shuffle(name, coordinator.read(shards), HashOf(self._index))
        spread = pivot.Spread(
            self._index,
            headings,
            self._cell_values,
            names,
            function=self.function.items[0] if self.function.items else None,
            given=pa.schema(map(given.field, self._values)),
        )
        return self.ready(reduce_tasks(partitions, spread), Facts.of(pa.schema(fields)))

    def _lower_cells(self, coordinator: ShuffleCoordinator) -> Ready:
        """The first tasks watch the headings, so that too many stop the run before its shuffle."""
        rows = self.ready_inputs[0]
        if not self.function.items:
            return rows
        watch = partial(pivot.watch_headings, self.on, len(self._values))
        watched = rows.ready(then(rows.tasks, watch))
        return lower_step(self._cells(watched), (watched,), coordinator)

    def _cells(self, rows: Node) -> Node:
        if not self.function.items:
            return rows
        (function,) = self.function.items
        exprs = (pivot.applied_to(function, pl.col(name)) for name in self._values)
        named = Expressions.of((), dict(zip(self._cell_values, exprs, strict=True)))
        return Aggregate((rows,), tuple(dict.fromkeys([*self._index, *self.on])), named, by())

    @property
    def _cell_values(self) -> list[str]:
        """Aggregated values get other names, since a column may be both a key and a value."""
        return [f"cells of {name}" if self.function.items else name for name in self._values]

    @property
    def _index(self) -> tuple[str, ...]:
        return self._other_columns if self.index is None else self.index

    @property
    def _values(self) -> tuple[str, ...]:
        return self._other_columns if self.values is None else self.values

    @property
    def _other_columns(self) -> tuple[str, ...]:
        named = {*self.on, *(self.index or ()), *(self.values or ())}
        return tuple(name for name in self.input.facts.names if name not in named)
