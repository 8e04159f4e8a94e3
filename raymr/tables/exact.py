"""Rewriting expressions so that arithmetic on integers never wraps, and counts have 64 bits.

It is done in 128 bits where 64 might not do. The cast back to 64 then fails if it overflowed.
"""

from typing import NamedTuple

import polars as pl

from raymr.base.errors import InputError
from raymr.tables.scope import Scope
from raymr.tables.syntax import Term

INT64, INT128, UINT64, FLOAT64 = pl.Int64(), pl.Int128(), pl.UInt64(), pl.Float64()
# The bits that hold a type's values and a sign. UInt64 is not here: hashes rely on its wrapping.
BITS: dict[pl.DataType, int] = {
    pl.Boolean(): 2,
    pl.Int8(): 8,
    pl.UInt8(): 9,
    pl.Int16(): 16,
    pl.UInt16(): 17,
    pl.Int32(): 32,
    pl.UInt32(): 33,
    pl.Int64(): 64,
}
ARITHMETIC = {"Plus", "Minus", "Multiply"}
COUNTS = {"Len", "Count", "NUnique", "NullCount", "CumCount", "ListExpr.Length"}
SUMS = {
    *("Sum", "CumSum", "RollingSum", "RollingSumBy"),
    *("SumHorizontal", "ListExpr.Sum", "ArrayExpr.Sum"),
}
DIFFERENCES = {"Abs", "Diff", "ListExpr.Diff"}
# These can overflow 128 bits too.
PRODUCTS = {"Pow.Generic", "Product", "CumProd"}
CATEGORY_CODES = {"ToPhysical", "Categorical.Physical"}


class Bounded(NamedTuple):
    """A term of integers that fit so many `bits`, or of other values if that is None.

    Above 64 bits, its type is Int128.
    """

    term: Term
    bits: int | None

    @property
    def is_wide(self) -> bool:
        return self.bits is not None and self.bits > 64

    def in_64_bits(self) -> "Bounded":
        return Bounded(self.term.cast(INT64), 64) if self.is_wide else self


def make_exact(term: Term, scope: Scope) -> Term:
    """The term must have one output, as those from `Scope.one_by_one` do."""
    if term.name == "Negate" and _has_integers(scope.type_of(term)):  # Int128 has no negation
        term = Term.built(lambda values: values * -1, *term.operands)
    if term.name in ARITHMETIC:
        return _arithmetic(term, scope).in_64_bits().term
    operands = [make_exact(operand, scope) for operand in term.operands]
    inner = [make_exact(part, scope.inside(term, operands[0])) for part in term.inner]
    term = term.with_parts(operands, inner)
    if term.name in COUNTS:
        return term.cast(INT64)
    if term.name.startswith("Rolling") and term.options.get("weights"):
        return _weighted(term, scope)
    if term.name in SUMS | DIFFERENCES | PRODUCTS:
        return _in_128_bits(term, scope)
    if term.name in CATEGORY_CODES | {"Hash"} and scope.type_of(operands[0]) == pl.Categorical:
        raise InputError(
            f"{term} goes by the codes of a Categorical, which differ from actor to actor. "
            "Cast it to String or to an Enum first."
        )
    return term


def _arithmetic(term: Term, scope: Scope) -> Bounded:
    """A chain of `+`, `-` and `*` stays in 128 bits for as long as those are sure to be enough."""
    left, right = (_bounded(operand, scope) for operand in term.operands)
    if not (left.bits and right.bits):
        return Bounded(_mixed_arithmetic(term, left, right, scope), None)
    if _bits_of_result(term, left, right) > 128:
        left, right = left.in_64_bits(), right.in_64_bits()
    bits = _bits_of_result(term, left, right)
    widest = INT64 if bits <= 64 else INT128
    operands = [side.term if side.is_wide else side.term.cast(widest) for side in (left, right)]
    return Bounded(term.with_parts(operands), bits)


def _bounded(term: Term, scope: Scope) -> Bounded:
    if term.name in ARITHMETIC:
        return _arithmetic(term, scope)
    term = make_exact(term, scope)
    return Bounded(term, BITS.get(scope.type_of(term)))


def _bits_of_result(term: Term, left: Bounded, right: Bounded) -> int:
    assert left.bits and right.bits
    return left.bits + right.bits if term.name == "Multiply" else max(left.bits, right.bits) + 1


def _mixed_arithmetic(term: Term, left: Bounded, right: Bounded, scope: Scope) -> Term:
    """One side holds something else than signed integers: perhaps lists or structs of them."""
    operands = [left.in_64_bits().term, right.in_64_bits().term]
    rewritten = term.with_parts(operands)
    kind = scope.type_of(rewritten)
    if kind == INT128 and scope.type_of(term) == UINT64:  # a narrow unsigned side was widened
        as_unsigned = Term.of(pl.col("any").cast(UINT64, wrap_numerical=True))
        return term.with_parts([as_unsigned.with_parts([operand]) for operand in operands])
    if kind.is_nested() and _has_integers(kind):
        wide = [side.cast(_with_integers(scope.type_of(side), INT128)) for side in operands]
        return term.with_parts(wide).cast(_with_integers(kind, INT64))
    return rewritten


def _in_128_bits(term: Term, scope: Scope) -> Term:
    kind = scope.type_of(term)
    first, *others = term.operands
    if term.name in ("Sum", "CumSum") and kind.is_decimal():
        return _checked_by_floats(term, kind)
    is_unsigned_sum = term.name in SUMS and kind == UINT64
    if not (is_unsigned_sum or _has_integers(kind)):
        return term
    if term.name == "SumHorizontal":
        wide = term.with_parts([operand.cast(INT128) for operand in term.operands])
    elif term.name.startswith(("ListExpr", "ArrayExpr")):
        wide = term.with_parts([first.cast(pl.List(INT128)), *others])
        if term.name in SUMS:
            wide = Term.built(lambda lists: lists.list.sum(), wide.operands[0])
    else:
        wide = term.with_parts([first.cast(INT128), *others])
    if term.name in PRODUCTS:
        wide = _checked_by_floats(wide, INT128)
    return wide.cast(_with_integers(kind, INT64))


def _checked_by_floats(term: Term, kind: pl.DataType) -> Term:
    """Polars wraps silently at 128 bits, so the term also runs in floats, whose cast then fails."""
    first, *others = term.operands
    roughly = term.with_parts([first.cast(FLOAT64), *others]).cast(kind)
    return Term.built(lambda rough, value: pl.when(rough.is_not_null()).then(value), roughly, term)


def _weighted(term: Term, scope: Scope) -> Term:
    """A weighted window gives floats, but Polars predicts its operand's type, so that is cast."""
    (values,) = term.operands
    return term if scope.type_of(values).is_float() else term.with_parts([values.cast(FLOAT64)])


def _has_integers(kind: pl.DataType) -> bool:
    return _with_integers(kind, INT128) != kind


def _with_integers(kind: pl.DataType, integer: pl.DataType) -> pl.DataType:
    """With `integer` in place of the types of `BITS`, inside lists and structs too."""
    if isinstance(kind, pl.List):
        return pl.List(_with_integers(kind.inner, integer))  # type: ignore[arg-type]
    if isinstance(kind, pl.Array):
        return pl.Array(_with_integers(kind.inner, integer), kind.size)  # type: ignore[arg-type]
    if isinstance(kind, pl.Struct):
        members = pl.Schema(kind.to_schema())
        return pl.Struct({name: _with_integers(members[name], integer) for name in members})
    return integer if kind in BITS else kind
