"""Rewriting expressions so that sums never wrap, and counts have 64 bits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from raymr.engine.errors import InputError
from raymr.tables.syntax import Call, selectors, substituted, with_evaluation, with_operands

COUNTS = {"Len", "Count", "NUnique", "NullCount", "CumCount", "ListExpr.Length"}
SUMS = {
    "Sum",
    "CumSum",
    "RollingSum",
    "RollingSumBy",
    "SumHorizontal",
    "ListExpr.Sum",
    "ArrayExpr.Sum",
}


def exact(expr: pl.Expr, frame: pl.DataFrame) -> pl.Expr:
    """`frame` gives the columns' types. A sum that does not fit fails its last cast."""
    return substituted(expr, partial(_widened, frame))


def types_of(expr: pl.Expr, frame: pl.DataFrame) -> pl.Schema:
    return frame.lazy().select(expr).collect_schema()


def _widened(frame: pl.DataFrame, expr: pl.Expr, call: Call) -> pl.Expr | None:
    if call.name == "Eval":
        (lists,) = (exact(own, frame) for own in call.operands)
        kind = getattr(types_of(lists, frame).dtypes()[0], "inner", None)
        inside = partial(_exact_on_elements, kind)
        return with_evaluation(with_operands(expr, [lists]), inside) if kind else None
    if call.name not in COUNTS and call.name not in SUMS:
        return None
    operands, kinds = [exact(own, frame) for own in call.operands], types_of(expr, frame).dtypes()
    if call.name in COUNTS:
        return with_operands(expr, operands).cast(pl.Int64)
    if call.name in ("Sum", "CumSum") and len(kinds) == 1 and kinds[0].is_decimal():
        # Polars lets these wrap at 128 bits. The same sum in floats fails its cast first.
        roughly = with_operands(expr, [operands[0].cast(pl.Float64)]).cast(kinds[0])
        return pl.when(roughly.is_not_null()).then(with_operands(expr, operands))
    if not any(kind.is_integer() and kind != pl.Int128 for kind in kinds):
        return None
    if not all(kind.is_integer() for kind in kinds):
        raise InputError(f"{expr} adds integer columns and others. Name them separately.")
    first, *others = operands
    if call.name in ("ListExpr.Sum", "ArrayExpr.Sum"):
        wide = first.cast(pl.List(pl.Int128)).list.sum()
    else:
        others = [own.cast(pl.Int128) for own in others] if call.name == "SumHorizontal" else others
        wide = with_operands(expr, [first.cast(pl.Int128), *others])
    return wide.cast(pl.UInt64 if pl.UInt64 in kinds else pl.Int64)


def _exact_on_elements(kind: Any, expr: pl.Expr) -> pl.Expr:
    named = substituted(expr, lambda _, call: pl.col("item") if call.name == "Element" else None)
    rewritten = exact(named, pl.DataFrame(schema={"item": kind}))
    return substituted(rewritten, lambda _, call: pl.element() if call.name == "Column" else None)


def one_by_one(
    expr: pl.Expr, names: list[str], frame: pl.DataFrame, keys: Sequence[str] = ()
) -> list[pl.Expr]:
    """An expression such as `pl.all().sum()` as one for each of its outputs, which are `names`.

    In an aggregation, most selectors leave out the `keys`.
    """

    def picked(selector: pl.Expr) -> list[str]:
        found = types_of(selector, frame).names()
        return found if len(found) == len(names) else [name for name in found if name not in keys]

    if not (own := selectors(expr)) or any(len(picked(selector)) != len(names) for selector in own):
        return [expr]

    def column(number: int, part: pl.Expr, call: Call) -> pl.Expr | None:
        return pl.col(picked(part)[number]) if call.name == "Selector" else None

    parts = [substituted(expr, partial(column, number)) for number in range(len(names))]
    return (
        parts
        if [types_of(part, frame).names() for part in parts] == [[n] for n in names]
        else [expr]
    )
