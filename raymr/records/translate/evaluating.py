"""How the expressions that are more than one operation are evaluated for many rows."""

import operator
import re
from collections.abc import Callable, Collection, Sequence
from functools import reduce
from types import NoneType
from typing import NamedTuple

import numpy as np

from raymr.records.translate.frames import Frame, places_among
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.merging import gather, merge
from raymr.records.translate.operating import as_lists, kinds_of, perform, truth
from raymr.records.translate.table import PATTERN_SHORTHANDS, Operation, is_operation
from raymr.records.translate.values import (
    Bools,
    Boxed,
    Constant,
    Lists,
    Piece,
    Tuples,
    Value,
)

Expression = Callable[[Frame], Value]
# Gives the rows for which it holds, and the others.
Condition = Callable[[Frame], tuple[Frame, ...]]
Target = Callable[[Frame, Value], None]
# The values of the keywords come last.
Call = Callable[[Frame, list[Value]], Value]


class Comparison(NamedTuple):
    operation: Operation
    right: Expression
    is_negated: bool


class Clause(NamedTuple):
    """One `for` of a comprehension, with its `if`s."""

    items: Expression
    target: Target
    conditions: list[Condition]


def naming(name: str, expression: Expression) -> Expression:
    def evaluate(frame: Frame) -> Value:
        frame.assign(name, value := expression(frame))
        return value

    return evaluate


def negation(operand: Expression) -> Expression:
    return lambda frame: Bools(~truth(frame, operand(frame)))


def _piece_for(frame: Frame, branch: Frame, expression: Expression) -> list[Piece]:
    """Its value for those of the frame's rows that take a branch, if there is any."""
    try:
        if len(branch):
            return [Piece(places_among(frame.rows, branch.rows), expression(branch))]
    except UnknownError as reason:
        branch.doubt(reason)
    return []


def merge_branches(frame: Frame, pieces: list[Piece]) -> Value:
    pieces = [piece for piece in pieces if len(piece.rows)]
    if not pieces:
        raise UnknownError("no branch has a value")
    return merge(len(frame), pieces)


def choice(condition: Condition, if_true: Expression, if_false: Expression) -> Expression:
    def evaluate(frame: Frame) -> Value:
        yes, no = condition(frame)
        pieces = _piece_for(frame, yes, if_true) + _piece_for(frame, no, if_false)
        return merge_branches(frame, pieces)

    return evaluate


def _or_else(frame: Frame, value: Value, stops_at: bool, rest: Callable[..., Value]) -> Value:
    """`value` where its truth is `stops_at`. Elsewhere `rest(frame, places)`."""
    stops = truth(frame, value) == stops_at
    stopped, others = np.flatnonzero(stops), np.flatnonzero(~stops)
    pieces = _piece_for(frame, frame.at(others), lambda branch: rest(branch, others))
    return merge_branches(frame, [Piece(stopped, value[stopped]), *pieces])


def short_circuit(stops_at: bool, operands: Sequence[Expression]) -> Expression:
    first, *others = operands
    if not others:
        return first
    rest = short_circuit(stops_at, others)
    return lambda frame: _or_else(frame, first(frame), stops_at, lambda branch, _: rest(branch))


def compound_condition(stops_at: bool, conditions: Sequence[Condition]) -> Condition:
    def divide(frame: Frame) -> tuple[Frame, Frame]:
        undecided, decided = frame, []
        for condition in conditions:
            try:
                yes, no = condition(undecided) if len(undecided) else (undecided, undecided)
            except UnknownError as reason:
                undecided.doubt(reason)
                yes, no = undecided, undecided.nobody()  # every row has to take a branch
            decided.append(yes if stops_at else no)
            undecided = no if stops_at else yes
        return (frame.join(decided), undecided) if stops_at else (undecided, frame.join(decided))

    return divide


def comparison_chain(first: Expression, tests: Sequence[Comparison]) -> Expression:
    return lambda frame: _compare(frame, first(frame), tests)


def _compare(frame: Frame, left: Value, tests: Sequence[Comparison]) -> Value:
    (operation, expression, is_negated), *others = tests
    right = expression(frame)
    operands = (right, left) if operation is operator.contains else (left, right)
    result = perform(frame, operation, *operands)
    if is_negated:
        result = Bools(~truth(frame, result))
    if not others:
        return result
    return _or_else(frame, result, False, lambda branch, at: _compare(branch, right[at], others))


def attribute(owner: Expression, name: str) -> Expression:
    def evaluate(frame: Frame) -> Value:
        value = perform(frame, getattr, owner(frame), Constant(name, len(frame)))
        if isinstance(value, Boxed | Constant) and any(map(callable, value.tolist())):
            raise UnknownError(f"it takes the method {name} without calling it")
        return value

    return evaluate


def operation_call(operation: Operation, keywords: Sequence[str]) -> Call:
    def call(frame: Frame, values: list[Value]) -> Value:
        count = len(values) - len(keywords)
        named = dict(zip(keywords, values[count:], strict=True))
        return perform(frame, operation, *values[:count], keywords=named)

    return call


def pattern_call(function: Operation, count: int, keywords: Sequence[str]) -> Call | None:
    """A function of `re` as its compiled pattern's method, if only flags follow the text."""
    needed = PATTERN_SHORTHANDS[function]
    ends_in_flags = (count, *keywords) == (needed, "flags") or (
        (count, *keywords) == (needed + 1,) and function not in (re.split, re.sub)
    )
    if (count, *keywords) != (needed,) and not ends_in_flags:
        return None

    def call(frame: Frame, values: list[Value]) -> Value:
        pattern = perform(frame, re.compile, values[0], *values[needed:])
        return perform(frame, getattr(re.Pattern, function.__name__), pattern, *values[1:needed])

    return call


def method_call(name: str, keywords: Sequence[str]) -> Call:
    def call(frame: Frame, values: list[Value]) -> Value:
        kind, *others = kinds_of(values[0]) - {NoneType} or {NoneType}
        method = getattr(kind, name, None)
        if others or not is_operation(method) or hasattr(method, "__self__"):
            raise UnknownError(f"it calls {name} on a {kind.__name__}")
        return operation_call(method, keywords)(frame, values)  # type: ignore[arg-type]

    return call


def concatenation(parts: Sequence[Expression]) -> Expression:
    def evaluate(frame: Frame) -> Value:
        values = [part(frame) for part in parts] or [Constant("", len(frame))]
        return reduce(lambda left, right: perform(frame, operator.add, left, right), values)

    return evaluate


def tuples_of(frame: Frame, fields: list[Value]) -> Value:
    constants = [field.value for field in fields if isinstance(field, Constant)]
    return Tuples(fields) if len(constants) < len(fields) else Constant((*constants,), len(frame))


def splice_stars(frame: Frame, parts: Sequence[tuple[bool, Expression]]) -> list[Value]:
    values: list[Value] = []
    for has_star, expression in parts:
        value = expression(frame)
        if has_star and not isinstance(value, Tuples):
            raise UnknownError("it has a star before what is no tuple of a fixed length")
        values += value.fields if has_star and isinstance(value, Tuples) else [value]
    return values


def unpacking(targets: Sequence[Target], star: int | None) -> Target:
    def assign(frame: Frame, value: Value) -> None:
        for target, part in zip(targets, unpack(frame, value, len(targets), star), strict=True):
            target(frame, part)

    return assign


def unpack(frame: Frame, value: Value, count: int, star: int | None = None) -> Sequence[Value]:
    """`star` is the position of the part that takes what the others leave."""
    if star is None and isinstance(value, Tuples) and len(value.fields) == count:
        return value.fields
    lists = as_lists(frame, value)
    misfits = lists.sizes != count if star is None else lists.sizes < count - 1
    if misfits.all():
        raise UnknownError("it unpacks the wrong number of values")
    if misfits.any():
        frame.doubt("it unpacks the wrong number of values", np.flatnonzero(misfits))
        lists = lists[np.where(misfits, misfits.argmin(), np.arange(len(lists)))]
    if star is None:
        return [lists.items[lists.starts + at] for at in range(count)]
    after = count - 1 - star
    return [
        *(lists.items[lists.starts + at] for at in range(star)),
        Lists(lists.items, lists.starts + star, lists.ends - after),
        *(lists.items[lists.ends + at] for at in range(-after, 0)),
    ]


def comprehension(
    clauses: Sequence[Clause], element: Expression, hidden: Collection[str] = ()
) -> Expression:
    (iterable, target, conditions), *inner_clauses = clauses
    inner = comprehension(inner_clauses, element) if inner_clauses else element

    def evaluate(frame: Frame) -> Value:
        lists = as_lists(frame, iterable(frame))
        items, owners = lists.flat(), lists.owners()
        body = frame.spread(owners, hidden)
        if len(body):
            target(body, items)
        for condition in conditions:
            body = condition(body)[0] if len(body) else body
        if not len(body):
            return Lists.empty(len(frame))
        values, owners = inner(body), owners[body.rows]
        if inner_clauses:
            nested = as_lists(body, values)
            values, owners = nested.flat(), owners[nested.owners()]
        return gather(len(frame), [Piece(owners, values)])

    return evaluate


def mapping(call: Call, iterable: Expression) -> Expression:
    def evaluate(frame: Frame) -> Value:
        lists = as_lists(frame, iterable(frame))
        if items := lists.flat():
            lists = Lists.from_sizes(call(frame.spread(lists.owners()), [items]), lists.sizes)
        return Iterators.over(lists)

    return evaluate
