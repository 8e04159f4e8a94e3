"""Checking the arguments of a join of two tables, and building its node."""

from typing import TYPE_CHECKING, get_args

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import require_distinct
from raymr.dataset.arguments import names_of, optional_names
from raymr.plan.node import Node

if TYPE_CHECKING:
    from raymr.tables.asof import Strategy

Sides = tuple[Node, Node]


def join_tables(
    sides: Sides, how: str, on: object, left_on: object, right_on: object, suffix: str
) -> Node:
    from raymr.plan.cross_join import CrossJoin
    from raymr.plan.join import Join

    (suffix,) = names_of([suffix])
    if how != "cross":
        return Join(sides, how, _join_keys(on, left_on, right_on), suffix)
    if any(keys is not None for keys in (on, left_on, right_on)):
        raise InputError("A cross join pairs all rows, and so takes no keys.")
    return CrossJoin(sides, how, ((), ()), suffix)


def _join_keys(on: object, left_on: object, right_on: object) -> tuple[tuple[str, ...], ...]:
    only_on = on is not None and left_on is None and right_on is None
    both_sides = on is None and left_on is not None and right_on is not None
    if not (only_on or both_sides):
        raise InputError("Name a join's keys with on=, or with both left_on= and right_on=.")
    left = names_of(on if only_on else left_on)
    right = names_of(on if only_on else right_on)
    if len(left) != len(right):
        raise InputError(f"left_on names {len(left)} columns, but right_on {len(right)}.")
    return left, right


def join_as_of(
    sides: Sides, on: object, by: object, strategy: "Strategy", tolerance: object, suffix: str
) -> Node:
    from raymr.plan.asof import JoinAsOf, TiesInOrder
    from raymr.tables.asof import Strategy, Tolerance

    if strategy not in get_args(Strategy):
        raise InputError(f"strategy is one of {', '.join(get_args(Strategy))}, not {strategy!r}.")
    if isinstance(tolerance, np.number):
        tolerance = tolerance.item()
    if isinstance(tolerance, bool) or not isinstance(tolerance, Tolerance):
        raise InputError(
            f'tolerance is a number, a timedelta or a duration such as "5m", not {tolerance!r:.80}.'
        )
    if not isinstance(on, str):
        raise InputError(f"on is one column's name, not {on!r:.80}. Name exact keys with by=.")
    keys = (*optional_names(by), on)
    require_distinct(keys)
    left, right = sides
    inputs = left, TiesInOrder((right,))
    (suffix,) = names_of([suffix])
    return JoinAsOf(inputs, "left", (keys, keys), suffix, strategy, tolerance)
