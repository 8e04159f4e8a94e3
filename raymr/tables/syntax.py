"""Looking inside a Polars expression, and replacing parts of it.

Polars has no public way to do the latter. It serialises an expression as a tree of MessagePack
maps, which this module alone reads. Its tests fail if a Polars release changes that tree.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgpack
import polars as pl

from raymr.engine.errors import InputError

# The fields of a node that hold expressions, or lists of them.
OPERANDS = {
    *("input", "left", "right", "expr", "by", "idx", "offset", "length", "quantile"),
    *("predicate", "truthy", "falsy", "partition_by"),
}
OWN_OPERANDS = {"Over": {"function", "partition_by"}, "Rolling": {"function", "index_column"}}
# How a pickle starts, as bytes or as a list of numbers.
PICKLE = re.compile(rb"\x80[\x04\x05]\xcc?\x95")


class Call(NamedTuple):
    """An expression's outermost operation, such as `Sum`, `Gt`, `ListExpr.Sum` or `Column`."""

    name: str
    operands: list[pl.Expr]
    options: Any = None


def call_of(expr: pl.Expr) -> Call:
    tree = _tree(expr)
    operands = [_expr(holder[key]) for holder, key in _places(tree)]
    name, body = _variant(tree)
    if name == "BinaryExpr":
        return Call(body["op"], operands)
    if name in ("Agg", "Function"):
        name, body = _variant(body if name == "Agg" else body["function"])
        if name in ("Boolean", "ListExpr", "ArrayExpr"):
            inner, body = _variant(body)
            name = f"{name}.{inner}"
        elif name in ("RollingExpr", "RollingExprBy"):
            name = f"Rolling{body.get('function') or body['function_by']}"
    return Call(name, operands, body)


def with_operands(expr: pl.Expr, operands: list[pl.Expr]) -> pl.Expr:
    tree = _tree(expr)
    for (holder, key), operand in zip(_places(tree), operands, strict=True):
        holder[key] = _tree(operand)
    return _expr(tree)


def with_evaluation(expr: pl.Expr, rewrite: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """A `list.eval` or `list.agg`, with what it computes from `pl.element()` rewritten."""
    tree = _tree(expr)
    tree["Eval"]["evaluation"] = _tree(rewrite(_expr(tree["Eval"]["evaluation"])))
    return _expr(tree)


def substituted(expr: pl.Expr, choose: Callable[[pl.Expr, Call], pl.Expr | None]) -> pl.Expr:
    """From the outside in, each part for which `choose` gives a replacement is replaced."""
    if (replacement := choose(expr, call := call_of(expr))) is not None:
        return replacement
    operands = [substituted(operand, choose) for operand in call.operands]
    return with_operands(expr, operands) if operands else expr


def columns_named(expr: pl.Expr) -> list[str] | None:
    """The columns that it reads, or None if it picks some by their type, place or pattern."""
    if b"OfExpr" in _serialised(expr):  # `pl.dtype_of`
        return None
    names = expr.meta.root_names()
    for selector in selectors(expr) if expr.meta.has_multiple_outputs() else ():
        kind, body = _variant(call_of(selector).options)
        if kind != "ByName" or not body["strict"]:
            return None
        names += body["names"]
    return names


def calls_python(expr: pl.Expr) -> bool:
    """Whether it may hold a Python function, which Polars has pickled."""
    return bool(PICKLE.search(_serialised(expr)))


def selectors(expr: pl.Expr) -> list[pl.Expr]:
    call = call_of(expr)
    return [expr] if call.name == "Selector" else [s for e in call.operands for s in selectors(e)]


def _variant(tree: Any) -> tuple[str, Any]:
    return (tree, None) if isinstance(tree, str) else next(iter(tree.items()))


def _places(tree: Any) -> Iterator[tuple[Any, Any]]:
    """Each operand's holder, and its key there. `list.eval` has a scope of its own, left alone."""
    name, body = _variant(tree)
    if name == "Agg":
        tree, (name, body) = body, _variant(body)
        if isinstance(body, list):
            yield body, 0
            return
        if isinstance(body, str) or not body.keys() & OPERANDS:
            yield tree, name
            return
    if name == "KeepName":
        yield tree, name
    elif name == "Alias":
        yield body, 0
    elif isinstance(body, dict) and name not in ("Literal", "Selector"):
        for key, value in body.items():
            if key in OWN_OPERANDS.get(name, OPERANDS):
                many = isinstance(value, list)
                yield from ((value, n) for n in range(len(value))) if many else [(body, key)]


def are_same(expr: pl.Expr, other: pl.Expr) -> bool:
    """`meta.eq` takes 0.0 for -0.0."""
    return _serialised(expr) == _serialised(other)


def _serialised(expr: pl.Expr) -> bytes:
    try:
        return expr.meta.serialize()
    except pl.exceptions.ComputeError as error:
        raise InputError(f"{expr} cannot be sent to the actors: {error}") from None


def _tree(expr: pl.Expr) -> Any:
    return msgpack.unpackb(_serialised(expr), strict_map_key=False)


def _expr(tree: Any) -> pl.Expr:
    return pl.Expr.deserialize(io.BytesIO(msgpack.packb(tree)))
