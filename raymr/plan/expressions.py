"""Column steps that evaluate Polars expressions."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.hashing import HashOf
from raymr.columns.sort_key import SortKey, by
from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import then
from raymr.io.tables.parquet import Bounded
from raymr.plan.columns import ColumnStep, same_names
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.groups import Grouping, order_note
from raymr.plan.node import Names, Node, Ready, Usage, frozen
from raymr.tables.aggregate import Aggregation
from raymr.tables.expressions import (
    Expressions,
    Filtering,
    Formula,
    filtering,
    row_wise,
    window_formula,
)
from raymr.tables.groups import EagerFolding
from raymr.tables.row_groups import Condition, conditions
from raymr.tables.schemas import require_order
from raymr.tables.syntax import calls_python


def _schema_in(step: Node) -> pa.Schema:
    assert step.input.facts.schema is not None
    return step.input.facts.schema


def _expressions_for(
    wanted: Names, expressions: Expressions, outputs: list[list[str]]
) -> Expressions:
    pairs = zip(expressions.items, outputs, strict=True)
    needed = tuple(expr for expr, names in pairs if wanted.intersection(names))
    return expressions if len(needed) == len(expressions.items) else Expressions(needed)


def _with_fields(schema: pa.Schema, new: pa.Schema) -> pa.Schema:
    return pa.schema({field.name: field for field in [*schema, *new]}.values())


class Evaluating:
    """A step with expressions, which may hold a function of the user's, as `map_elements` does."""

    expressions: Expressions

    @property
    def usage(self) -> Usage:
        return Usage(user_code=any(map(calls_python, self.expressions.items)))


@frozen
class Filter(Evaluating, ColumnStep):
    """It passes on only the `kept` columns, if those are given, and so copies no others."""

    expressions: Expressions
    kept: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"filter {self.expressions}"

    @cached_property
    def formula(self) -> Filtering:
        return self.expressions.checked(partial(filtering, self.expressions), _schema_in(self))

    @property
    def filter_conditions(self) -> list[Condition]:
        return conditions(self.expressions.terms)

    @property
    def evaluated_columns(self) -> list[str]:
        return self.formula.reads

    def derive_unchecked(self, facts: Facts) -> Facts:
        return facts

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        _ = self.formula  # making it checks the expressions
        share = facts.likely_share * self.formula.likely_share
        if self.kept:
            kept = set(self.kept)
            fields = pa.schema(field for field in schema if field.name in kept)
            facts = facts.changed(fields, same_names(fields.names))
        return replace(facts, likely_share=share)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        needed = wanted.union(self.formula.reads)
        return (self if needed == wanted else replace(self, kept=tuple(sorted(wanted)))), [needed]

    def passes(self, side: int, condition: Bounded) -> bool:
        return True

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(then(self.tasks_in, partial(self.formula.keep, self.facts.names)))


@frozen
class Compute(Evaluating, ColumnStep):
    """`with_columns` if it `keeps` its input's columns, or else `select`."""

    expressions: Expressions
    keeps: bool

    def __str__(self) -> str:
        return f"{self._verb} {self.expressions}"

    @property
    def _verb(self) -> str:
        return "with_columns" if self.keeps else "select"

    @cached_property
    def formula(self) -> Formula:
        check = partial(row_wise, self._verb, self.expressions)
        return self.expressions.checked(check, _schema_in(self))

    @property
    def evaluated_columns(self) -> list[str]:
        return self.formula.reads

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        made = self.formula.schema
        if not self.keeps and not made.names:
            raise InputError(f"Cannot {self}: a table needs at least one column.")
        return facts.changed(
            _with_fields(schema, made) if self.keeps else made,
            same_names(self.untouched_columns(0)),
        )

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        needed = _expressions_for(wanted, self.expressions, self.formula.outputs)
        if not needed.items:
            return self.input, [wanted]
        passed = wanted.difference(self.formula.schema.names)
        return replace(self, expressions=needed), [passed.union(needed.reads(_schema_in(self)))]

    def untouched_columns(self, side: int) -> Iterable[str]:
        names = self.input.facts.names
        if not names:
            return ()
        plain = {
            expr.meta.output_name() for expr in self.expressions.items if expr.meta.is_column()
        }
        made = set(self.formula.schema.names)
        return [name for name in names if name in plain or (self.keeps and name not in made)]

    def passes(self, side: int, condition: Bounded) -> bool:
        if self.input.facts.names or not self.keeps:
            return super().passes(side, condition)
        made = {e.meta.output_name(raise_if_undetermined=False) for e in self.expressions.items}
        several = any(expr.meta.has_multiple_outputs() for expr in self.expressions.items)
        return not several and made.isdisjoint([None, *condition.columns])

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(
            then(self.tasks_in, self.formula.add if self.keeps else self.formula.select)
        )


@frozen
class Window(Evaluating, Grouping):
    expressions: Expressions
    order: SortKey

    @property
    def action(self) -> str:
        return f"with_columns {self.expressions}{order_note(self.order)}"

    @cached_property
    def formula(self) -> Formula:
        check = partial(window_formula, self.expressions, keys=self.keys)
        return self.expressions.checked(check, _schema_in(self), self.keys)

    @property
    def evaluated_columns(self) -> list[str]:
        return self.formula.reads

    def schema_from(self, schema: pa.Schema) -> pa.Schema:
        require_order(schema, self.order)
        return _with_fields(schema, self.formula.schema)

    @property
    def chooses_by_position(self) -> bool:
        return not (self.input.facts.names and self.formula.ignores_order)

    @property
    def keeps_keys(self) -> bool:
        return not set(self.keys).intersection(self.formula.schema.names)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        needed = _expressions_for(wanted, self.expressions, self.formula.outputs)
        if not needed.items:
            return self.input, [wanted]
        passed = wanted.difference(self.formula.schema.names)
        reads = *needed.reads(_schema_in(self)), *self.keys, *self.order.names
        return replace(self, expressions=needed), [passed.union(reads)]

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        grouped = self.gather_groups(coordinator, self.tasks_in, HashOf(self.keys))
        tasks = then(grouped.tasks, partial(_sort_partition, self.order))
        return replace(grouped, tasks=then(tasks, self.formula.add_to_whole))


def _sort_partition(order: SortKey, chunks: Iterable[Batch]) -> Iterable[Batch]:
    return [order.sort(concat(chunks))] if order.names else chunks


@frozen
class Aggregate(Evaluating, Grouping):
    expressions: Expressions
    order: SortKey

    @property
    def action(self) -> str:
        if self.input.facts.names and self.aggregation.partials:
            return f"agg {self.expressions}, combined first"
        return f"agg {self.expressions}{order_note(self.order)}"

    @cached_property
    def aggregation(self) -> Aggregation:
        """Without rows to tell the columns' types, it takes any that the expressions accept."""
        schema = _schema_in(self)
        if schema.names:
            check = partial(Aggregation, self.keys, self.expressions)
            return self.expressions.checked(check, schema, self.keys)
        names = self.expressions.names or ["row"]
        with suppress(InputError):
            return Aggregation((), self.expressions, pa.schema(dict.fromkeys(names, pa.int64())))
        return Aggregation((), self.expressions, pa.schema(dict.fromkeys(names, pa.string())))

    def derive_unchecked(self, facts: Facts) -> Facts:
        """Without keys, aggregating an empty table still gives one row."""
        if facts.is_blank and not self.keys:
            return Facts.of(self.aggregation.schema)
        return super().derive_unchecked(facts)

    def schema_from(self, schema: pa.Schema) -> pa.Schema:
        require_order(schema, self.order)
        return self.aggregation.schema

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        if self.input.facts.is_blank:
            return self, [()]
        needed = _expressions_for(wanted, self.expressions, self.aggregation.outputs)
        if not needed.items and not self.keys:
            needed = self.expressions  # the one row needs a column
        reads = *needed.reads(_schema_in(self)), *self.keys, *self.order.names
        return replace(self, expressions=needed), [reads]

    @property
    def chooses_by_position(self) -> bool:
        if not self.input.facts.names:
            return True
        return not (self.aggregation.partials or self.aggregation.ignores_order)

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL if self.chooses_by_position else OrderNeed.NONE

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        if partials := self.aggregation.partials:
            # Mappers prepare and combine. Reducers combine again, and compute the results.
            rows = then(self.tasks_in, partials.prepare)
            hash = HashOf(partials.combining.keys)
            grouped = self.gather_groups(
                coordinator, rows, hash, partial(EagerFolding, partials.combine)
            )
            return replace(grouped, tasks=then(grouped.tasks, self.aggregation.of_partials))
        grouped = self.gather_groups(coordinator, self.tasks_in, HashOf(self.keys))
        order = by() if self.aggregation.ignores_order else self.order
        tasks = then(grouped.tasks, partial(_sort_partition, order))
        return replace(grouped, tasks=then(tasks, self.aggregation.of_whole_groups))


def count_by_expression(inputs: tuple[Node, ...], keys: tuple[str, ...]) -> Aggregate:
    return Aggregate(inputs, keys, Expressions((pl.len().alias("count"),)), by())
