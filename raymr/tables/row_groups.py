"""Ruling out folders by their values, and row groups by their least and greatest ones."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from raymr.columns.batch import Batch
from raymr.tables.frames import FAILURES, to_frame
from raymr.tables.syntax import call_of, calls_python, columns_named

MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq", "Eq": "Eq"}


@dataclass(frozen=True, eq=False)
class Condition:
    """Part of a filter. If it compares `columns` with constants, it has a `possible`.

    That is false for a row group in which no row can meet it.
    """

    expr: pl.Expr
    columns: frozenset[str]
    possible: pl.Expr | None

    def __str__(self) -> str:
        return str(self.expr)

    @property
    def is_comparison(self) -> bool:
        return self.possible is not None

    def holds(self, values: Batch) -> list[bool]:
        return _verdicts(self.expr.fill_null(False), values)

    def allows(self, least: Batch, greatest: Batch) -> list[bool]:
        """For each row group. A null in the bounds stands for one that is not known."""
        bounds = {_least(name): column for name, column in least.columns.items()}
        bounds |= {_greatest(name): column for name, column in greatest.columns.items()}
        assert self.possible is not None
        return _verdicts(self.possible.fill_null(True), Batch(**bounds))


def _verdicts(expr: pl.Expr, batch: Batch) -> list[bool]:
    with suppress(*FAILURES):  # the filter itself will say what is wrong
        verdicts = to_frame(batch).select(expr).to_series()
        if verdicts.dtype == pl.Boolean and len(verdicts) == len(batch):
            return verdicts.to_list()
    return [True] * len(batch)


def conditions(exprs: Sequence[pl.Expr]) -> list[Condition]:
    found = []
    for expr in exprs:
        if (call := call_of(expr)).name in ("And", "LogicalAnd"):
            found += conditions(call.operands)
        elif (names := columns_named(expr)) and not calls_python(expr):
            found.append(Condition(expr, frozenset(names), _possible(expr)))
    return found


def _least(name: str) -> str:
    return f"least {name}"


def _greatest(name: str) -> str:
    return f"greatest {name}"


def _possible(expr: pl.Expr) -> pl.Expr | None:
    name, operands, _ = call_of(expr)
    if name in ("And", "LogicalAnd", "Or", "LogicalOr"):
        a, b = map(_possible, operands)
        if a is None or b is None:
            return None
        return a & b if "And" in name else a | b
    if name in MIRRORED and operands[1].meta.is_column():
        name, operands = MIRRORED[name], operands[::-1]
    column, *values = operands or [expr]
    if not column.meta.is_column() or not values or not all(map(_is_constant, values)):
        return None
    low, high = (pl.col(bound(column.meta.output_name())) for bound in (_least, _greatest))
    match name:
        case "Lt" | "LtEq":
            return low < values[0] if name == "Lt" else low <= values[0]
        case "Gt" | "GtEq":
            return high > values[0] if name == "Gt" else high >= values[0]
        case "Eq" | "Boolean.IsBetween":
            return (high >= values[0]) & (low <= values[-1])
        case "Boolean.IsIn" if not call_of(expr).options["nulls_equal"]:
            return (high >= values[0].list.min()) & (low <= values[0].list.max())
    return None


def _is_constant(expr: pl.Expr) -> bool:
    meta = expr.meta
    if meta.root_names() or meta.has_multiple_outputs() or not meta.is_scalar(schema={}):
        return False
    return pl.Enum not in pl.LazyFrame().select(expr).collect_schema().dtypes()  # not in text order
