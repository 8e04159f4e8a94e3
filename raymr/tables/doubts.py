"""Stopping the expressions that would order, or compute with, text that looks like numbers."""

import polars as pl
import pyarrow as pa

from raymr.columns.doubts import Doubt
from raymr.tables.scope import Scope
from raymr.tables.syntax import Term

ORDERING = {
    *("Lt", "LtEq", "Gt", "GtEq", "Boolean.IsBetween", "Min", "Max", "MinHorizontal"),
    *("MaxHorizontal", "ArgMin", "ArgMax", "CumMin", "CumMax", "Median", "Quantile", "Clip"),
    *("Sort", "ArgSort", "Rank", "TopK", "SearchSorted"),
}
# These order their first operand by the others.
ORDERING_BY = {"SortBy", "TopKBy", "MinBy", "MaxBy"}
ARITHMETIC = {
    *("Minus", "Multiply", "TrueDivide", "FloorDivide", "Modulus", "Pow.Generic", "Negate", "Abs"),
    *("Sum", "SumHorizontal", "CumSum", "Mean", "MeanHorizontal", "Std", "Var", "Product", "Round"),
}
# The text that these give is the column's own, or still looks like it.
KEEPING = {
    *("Alias", "RenameAlias", "KeepName", "Filter", "DropNulls", "Unique", "Shift", "Reverse"),
    *("First", "Last", "Slice", "Gather", "Over", "StringExpr", *ORDERING_BY),
}
# These may give the text of any of their operands.
CHOOSING = {"Ternary", "FillNull", "Coalesce"}
# With these, the user has made text that orders as intended.
SETTLING = "ZFill", "PadStart", "Concat", "Format"


def doubt_of(term: Term, schema: pa.Schema, scope: Scope) -> Doubt | None:
    """The doubt that the term's values inherit. It raises if a part of it could be wrong."""
    if term.name == "Column":
        is_known = schema.get_field_index(term.options) >= 0
        return Doubt.of(schema.field(term.options)) if is_known else None
    doubts = [doubt_of(operand, schema, scope) for operand in term.operands]
    doubt = next(filter(None, doubts), None)
    if not doubt:
        return None
    if term.name in ORDERING:
        raise doubt.error("order it")
    key_doubt = next(filter(None, doubts[1:]), None)
    if term.name in ORDERING_BY and key_doubt:
        raise key_doubt.error("order by it")
    if term.name in ARITHMETIC or (term.name == "Plus" and not _joins_text(term, doubts, scope)):
        raise doubt.error("compute with it")
    is_settled = term.name == "StringExpr" and any(name in str(term.options) for name in SETTLING)
    if is_settled or scope.type_of(term) != pl.String:
        return None
    if term.name in CHOOSING:
        return doubt
    return doubts[0] if term.name in KEEPING else None


def _joins_text(term: Term, doubts: list[Doubt | None], scope: Scope) -> bool:
    pairs = zip(term.operands, doubts, strict=True)
    return any(not doubt and scope.type_of(operand) == pl.String for operand, doubt in pairs)
