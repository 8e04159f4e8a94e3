"""A profile of each column: one aggregation of the whole table, turned on its side."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import polars as pl
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.doubts import Doubt
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import then
from raymr.plan.columns import ColumnStep
from raymr.plan.expressions import Aggregate
from raymr.plan.facts import Facts, Ordering, OrderNeed
from raymr.plan.lowering import lower_step
from raymr.plan.node import Ready, frozen
from raymr.tables.expressions import Expressions
from raymr.tables.syntax import Term

types = pa.types
SCHEMA = pa.schema(
    {
        "column": pa.large_string(),
        "count": pa.int64(),
        "nulls": pa.int64(),
        "min": pa.large_string(),
        "max": pa.large_string(),
        "mean": pa.float64(),
        "std": pa.float64(),
    }
)


@frozen
class Describe(ColumnStep):
    def __str__(self) -> str:
        return "describe each column"

    def derive(self) -> Facts:
        return Facts(SCHEMA, typed=True, ordering=Ordering(), steady=True)

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        schema = self.input.facts.schema
        if not schema:
            return self.ready([])
        figures = {
            f"{figure} {place}": expr
            for place, field in enumerate(schema)
            for figure, expr in _figures(field).items()
        }
        whole = Aggregate(self.inputs, (), Expressions.of((), figures), by())
        row = lower_step(whole, self.ready_inputs, coordinator)
        return self.ready(then(row.tasks, partial(_row_for_each_column, schema.names)))


def _figures(field: pa.Field) -> dict[str, pl.Expr]:
    """Text that looks like numbers has no extremes, since it is not known how it orders."""
    kind = field.type
    values = Term.column(field.name).expr
    figures = {"count": values.count(), "nulls": pl.len() - values.count()}
    if not (types.is_nested(kind) or types.is_null(kind) or Doubt.of(field)):
        figures |= {"min": values.min(), "max": values.max()}
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        numbers = values.cast(pl.Float64)
        figures |= {"mean": numbers.mean(), "std": numbers.std()}
    return figures


def _row_for_each_column(names: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Batch]:
    whole = concat(chunks)

    def figure(name: str) -> pa.Array:
        return whole.arrow(name) if name in whole.columns else pa.nulls(1)

    rows = [
        {
            "column": name,
            "count": figure(f"count {place}")[0].as_py(),
            "nulls": figure(f"nulls {place}")[0].as_py(),
            "min": _as_text(figure(f"min {place}")),
            "max": _as_text(figure(f"max {place}")),
            "mean": figure(f"mean {place}")[0].as_py(),
            "std": figure(f"std {place}")[0].as_py(),
        }
        for place, name in enumerate(names)
    ]
    return Batch.from_arrow(pa.Table.from_pylist(rows, SCHEMA))


def _as_text(extreme: pa.Array) -> str | None:
    try:
        (value,) = arrow.to_list(extreme)
    except (OverflowError, ValueError):  # Python's years end at 9999
        (value,) = extreme.cast(pa.string()).to_pylist()
    return None if value is None else str(value)
