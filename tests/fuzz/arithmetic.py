"""Arithmetic on integer columns gives Python's answer, or stops because 64 bits overflow."""

import operator
import random

import polars as pl
import pytest

import raymr

KINDS = {
    pl.Int8: (-(2**7), 2**7 - 1),
    pl.UInt8: (0, 2**8 - 1),
    pl.Int16: (-(2**15), 2**15 - 1),
    pl.Int32: (-(2**31), 2**31 - 1),
    pl.UInt32: (0, 2**32 - 1),
    pl.Int64: (-(2**63), 2**63 - 1),
}
BINARY = operator.add, operator.sub, operator.mul
UNARY = abs, operator.neg, lambda value: value**2, lambda value: value**3


def random_formula(rng, row, depth, steps):
    """An expression and its value. Each value on the way is added to `steps`."""
    if not depth or rng.random() < 0.2:
        name = rng.choice(list(row))
        return pl.col(name), row[name]
    expr, value = random_formula(rng, row, depth - 1, steps)
    if rng.random() < 0.2:
        operation = rng.choice(UNARY)
        expr, value = operation(expr), operation(value)
    else:
        constant = rng.choice([1, -3, 1000, 2**31, 2**40])
        is_constant = rng.random() < 0.3
        other = (constant, constant) if is_constant else random_formula(rng, row, depth - 1, steps)
        operation = rng.choice(BINARY)
        expr, value = operation(expr, other[0]), operation(value, other[1])
    steps.append(value)
    return expr, value


def fits(value):
    return -(2**63) <= value < 2**63


def check(seed):
    rng = random.Random(seed)
    kinds = {name: rng.choice(list(KINDS)) for name in "abc"}
    row = {n: rng.choice([*KINDS[k], 0, 3, 100, rng.randint(*KINDS[k])]) for n, k in kinds.items()}
    table, steps = raymr.from_arrow(pl.DataFrame([row], schema=kinds)), []
    expr, value = random_formula(rng, row, 3, steps)
    in_a_list = pl.concat_list("a").list.eval(expr + pl.element().is_null()).list.first()
    result = rng.choice(
        [
            lambda: table.select(expr),
            lambda: table.select(in_a_list),
            lambda: table.agg(expr.sum()),
            lambda: table.agg(expr.first()),
            lambda: table.group_by("a").with_columns(result=expr.max()).select("result"),
        ]
    )()
    if not fits(value):
        with pytest.raises(raymr.InputError, match="overflows 64 bits"):
            result.collect()
        return
    try:
        assert result.collect() == [(value,)], f"{expr} of {row}, {kinds}"
    except raymr.InputError as error:
        if all(map(fits, steps)) or "overflows 64 bits" not in str(error):
            raise
