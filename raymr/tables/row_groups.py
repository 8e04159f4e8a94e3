"""Ruling out folders by their values, and row groups by their least and greatest ones."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.tables.exact import make_exact
from raymr.tables.frames import FAILURES, to_frame
from raymr.tables.scope import Scope
from raymr.tables.syntax import Term, calls_python

AND, OR = ("And", "LogicalAnd"), ("Or", "LogicalOr")
MIRRORED = {"Lt": "Gt", "LtEq": "GtEq", "Gt": "Lt", "GtEq": "LtEq", "Eq": "Eq"}


@dataclass(frozen=True, eq=False)
class Condition:
    """Part of a filter. It may only rule out rows that the filter itself would drop."""

    term: Term
    columns: frozenset[str]

    def __str__(self) -> str:
        return str(self.term)

    @cached_property
    def is_comparison(self) -> bool:
        """Whether it only compares columns with constants, and so is never true of nulls."""
        return _is_comparison(self.term)

    def holds(self, values: Batch) -> list[bool]:
        frame = to_frame(values)
        with suppress(InputError, *FAILURES):  # the filter itself will say what is wrong
            return _verdicts(self._test(frame.schema).fill_null(False), frame)
        return [True] * len(values)

    def applied_to(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(self._test(rows.collect_schema()))

    def _test(self, schema: pl.Schema) -> pl.Expr:
        scope = Scope(schema)
        return pl.all_horizontal(
            make_exact(term, scope).expr for term in scope.one_by_one(self.term)
        )

    def allows(self, least: Batch, greatest: Batch) -> list[bool]:
        """For each row group. A null in the bounds stands for one that is not known."""
        bounds = {_least(name): column for name, column in least.columns.items()}
        bounds |= {_greatest(name): column for name, column in greatest.columns.items()}
        with suppress(InputError, *FAILURES):
            frame = to_frame(Batch(**bounds))
            return _verdicts(_possible(self.term, frame.schema).fill_null(True), frame)
        return [True] * len(least)


def _verdicts(test: pl.Expr, frame: pl.DataFrame) -> list[bool]:
    return frame.with_columns(verdict=test)["verdict"].to_list()


def conjuncts(term: Term) -> list[Term]:
    """The conditions that a condition joins with `&`."""
    if term.name not in AND:
        return [term]
    return [part for operand in term.operands for part in conjuncts(operand)]


def conditions(terms: Sequence[Term]) -> list[Condition]:
    return [
        Condition(part, frozenset(part.columns))
        for term in terms
        for part in conjuncts(term)
        if part.columns and not calls_python(part.expr)
    ]


def _least(name: str) -> str:
    return f"least {name}"


def _greatest(name: str) -> str:
    return f"greatest {name}"


def _column_first(term: Term) -> tuple[str, list[Term]]:
    if term.name in MIRRORED and term.operands[1].name == "Column":
        return MIRRORED[term.name], term.operands[::-1]
    return term.name, term.operands


def _is_comparison(term: Term) -> bool:
    name, operands = _column_first(term)
    if name in AND + OR:
        return all(map(_is_comparison, operands))
    is_membership = name == "Boolean.IsIn" and not term.options["nulls_equal"]
    if not (is_membership or name in MIRRORED or name == "Boolean.IsBetween"):
        return False
    return operands[0].name == "Column" and all(map(_is_constant, operands[1:]))


def _is_constant(term: Term) -> bool:
    scope = Scope({})
    is_scalar = term.columns == [] and scope.is_scalar(term) and scope.is_row_wise(term)
    return is_scalar and scope.type_of(term) != pl.Enum  # which is not in text order


def _possible(comparison: Term, schema: pl.Schema) -> pl.Expr:
    """False for a row group in which no row can meet the comparison."""
    name, operands = _column_first(comparison)
    if name in AND + OR:
        first, second = (_possible(operand, schema) for operand in operands)
        return first & second if name in AND else first | second
    column = operands[0].options
    scope = Scope({})
    low, high = pl.col(_least(column)), pl.col(_greatest(column))
    constants = [make_exact(operand, scope) for operand in operands[1:]]
    first, last = constants[0].expr, constants[-1].expr
    match name:
        case "Lt":
            return low < first
        case "LtEq":
            return low <= first
        case "Gt":
            return high > first
        case "GtEq":
            return high >= first
        case "Boolean.IsIn":
            if not _compare_as_they_are(scope.type_of(constants[0]), schema[_least(column)]):
                return pl.lit(True)
            members = first.list.drop_nulls().list.sort()  # `list.max` would pass over NaN
            first, last = members.list.first(), members.list.last()
    return (high >= first) & (low <= last)


def _compare_as_they_are(members: pl.DataType, column: pl.DataType) -> bool:
    """Otherwise `is_in` may round the members in another way than `<` does."""
    if not isinstance(members, pl.List):
        return False
    return members.inner == column or (members.inner.is_integer() and column.is_integer())
