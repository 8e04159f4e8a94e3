"""Rewriting expressions so that sums of integers never wrap, and counts have 64 bits."""

from functools import partial

import polars as pl

from raymr.engine.errors import InputError
from raymr.tables.syntax import Call, selectors, substituted, with_operands

COUNTS = {"Len", "Count", "NUnique", "NullCount", "CumCount"}
# Each with the type in which its operands add up exactly.
SUMS = {
    "Sum": pl.Int128(),
    "CumSum": pl.Int128(),
    "SumHorizontal": pl.Int128(),
    "ListExpr.Sum": pl.List(pl.Int128),
}


def exact(expr: pl.Expr, frame: pl.DataFrame) -> pl.Expr:
    """`frame` gives the columns' types. A sum that does not fit fails its last cast."""
    return substituted(expr, partial(_widened, frame))


def types_of(expr: pl.Expr, frame: pl.DataFrame) -> pl.Schema:
    return frame.lazy().select(expr).collect_schema()


def _widened(frame: pl.DataFrame, expr: pl.Expr, call: Call) -> pl.Expr | None:
    if call.name not in COUNTS and call.name not in SUMS:
        return None
    operands, kinds = [exact(own, frame) for own in call.operands], types_of(expr, frame).dtypes()
    if call.name in COUNTS:
        return with_operands(expr, operands).cast(pl.Int64)
    if not any(kind.is_integer() and kind != pl.Int128 for kind in kinds):
        return None
    if not all(kind.is_integer() for kind in kinds):
        raise InputError(f"{expr} adds integer columns and others. Name them separately.")
    wide = with_operands(expr, [own.cast(SUMS[call.name]) for own in operands])
    return wide.cast(pl.UInt64 if pl.UInt64 in kinds else pl.Int64)


def one_by_one(expr: pl.Expr, names: list[str], frame: pl.DataFrame) -> list[pl.Expr]:
    """An expression such as `pl.all().sum()` as one for each of its outputs, which are `names`."""
    picked = [types_of(selector, frame).names() for selector in selectors(expr)]
    if not picked or any(len(own) != len(names) for own in picked):
        return [expr]

    def column(number: int, part: pl.Expr, call: Call) -> pl.Expr | None:
        return pl.col(types_of(part, frame).names()[number]) if call.name == "Selector" else None

    parts = [substituted(expr, partial(column, number)) for number in range(len(names))]
    return (
        parts
        if [types_of(part, frame).names() for part in parts] == [[n] for n in names]
        else [expr]
    )
