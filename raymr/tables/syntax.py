"""Looking inside a Polars expression, and replacing parts of it.

Polars has no public way to do the latter. It serialises an expression as a tree of MessagePack
maps, which this module alone reads. A node or a field that is not listed here is an error, since
it might hold an operand that a rewrite would miss.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgpack
import polars as pl

from raymr.base.errors import InputError

# What MessagePack decodes. Its shape depends on the kind of node, and is checked by `_paths`.
Tree = Any
# The keys and positions that lead from a node to one of its operands.
Path = tuple[str | int, ...]


class Fields(NamedTuple):
    """The names of a node's fields by their role, separated by spaces.

    An `inner` field is evaluated on the items or members of the operand.
    """

    operands: str
    options: str = ""
    inner: str = ""


LEAVES = {"Column", "Literal", "Selector", "Len", "Element", "Field", "DataTypeFunction"}
NODES = {
    "AnonymousFunction": Fields("input", "function options"),
    "BinaryExpr": Fields("left right", "op"),
    "Cast": Fields("expr", "dtype options"),
    "Count": Fields("input", "include_nulls"),
    "Eval": Fields("expr", "variant", "evaluation"),
    "Explode": Fields("input", "options"),
    "Filter": Fields("input by"),
    "Function": Fields("input", "function"),
    "Gather": Fields("expr idx", "returns_scalar null_on_oob"),
    "Implode": Fields("input", "maintain_order"),
    "Item": Fields("input", "allow_empty"),
    "Max": Fields("input", "propagate_nans"),
    "Min": Fields("input", "propagate_nans"),
    "Over": Fields("function partition_by order_by", "mapping may_reorder"),
    "PipeWithDtype": Fields("input", "callback"),
    "RenameAlias": Fields("expr", "function"),
    "Rolling": Fields("function index_column", "period offset closed_window"),
    "Slice": Fields("input offset length"),
    "Sort": Fields("expr", "options"),
    "SortBy": Fields("expr by", "sort_options"),
    "StructEval": Fields("expr", "variant", "evaluation"),
    "Ternary": Fields("predicate truthy falsy"),
}
# Nodes that hold nothing but their operand, and those that hold it and then one option.
WRAPPERS = {
    *("KeepName", "Sum", "Mean", "Median", "NUnique"),
    *("First", "Last", "FirstNonNull", "LastNonNull"),
}
PAIRS = {"Alias", "Std", "Var"}
NAMESPACES = {"Boolean", "ListExpr", "ArrayExpr", "StructExpr", "Categorical", "Pow"}
# How a pickle starts, as bytes or as a list of numbers.
PICKLE = re.compile(rb"\x80[\x04\x05]\xcc?\x95")


class Call(NamedTuple):
    name: str
    options: Tree


@dataclass(frozen=True, eq=False)
class Term:
    """An expression, or a part of one."""

    tree: Tree

    @classmethod
    def of(cls, expr: pl.Expr) -> "Term":
        return cls(msgpack.unpackb(serialised(expr), strict_map_key=False))

    @classmethod
    def column(cls, name: str) -> "Term":
        return cls({"Column": name})

    @classmethod
    def built(cls, build: Callable[..., pl.Expr], *operands: "Term") -> "Term":
        """What `build` makes of the operands. Only its own small part goes through Polars."""
        template = cls.of(build(*(pl.col(str(place)) for place in range(len(operands)))))
        return template.substituted(
            lambda part: operands[int(part.options)] if part.name == "Column" else None
        )

    def __reduce__(self) -> tuple[type["Term"], tuple[Tree]]:
        return Term, (self.tree,)

    def __str__(self) -> str:
        return str(self.expr)

    @cached_property
    def expr(self) -> pl.Expr:
        return pl.Expr.deserialize(io.BytesIO(msgpack.packb(self.tree)))

    @property
    def name(self) -> str:
        """Its outermost operation, such as `Sum`, `Gt`, `ListExpr.Sum` or `Column`."""
        return self._call.name

    @property
    def options(self) -> Tree:
        return self._call.options

    @cached_property
    def _call(self) -> Call:
        name, body = _variant(self.tree)
        if name == "BinaryExpr":
            return Call(body["op"], None)
        if name in ("Agg", "Function"):
            name, body = _variant(body if name == "Agg" else body["function"])
        if name in NAMESPACES:
            member, body = _variant(body)
            return Call(f"{name}.{member}", body)
        if name in ("RollingExpr", "RollingExprBy"):
            return Call(f"Rolling{body.get('function') or body['function_by']}", body["options"])
        return Call(name, body)

    @cached_property
    def operands(self) -> list["Term"]:
        return [Term(_at(self.tree, path)) for path in _paths(self.tree, inner=False)]

    @cached_property
    def inner(self) -> list["Term"]:
        """What it computes from `pl.element()` or `pl.field()`. A named column is the row's."""
        return [Term(_at(self.tree, path)) for path in _paths(self.tree, inner=True)]

    def with_parts(self, operands: Sequence["Term"], inner: Sequence["Term"] = ()) -> "Term":
        """With other operands, and other inner terms if any are given."""
        paths = _paths(self.tree, inner=False)
        if inner:
            paths += _paths(self.tree, inner=True)
        tree = self.tree
        for path, part in zip(paths, [*operands, *inner], strict=True):
            tree = _replaced(tree, path, part.tree)
        return Term(tree)

    def with_spread_parts(self, groups: Sequence[Sequence["Term"]]) -> "Term | None":
        """With a group of terms for each part, or None if it has no room for that many."""
        paths = _paths(self.tree, inner=False) + _paths(self.tree, inner=True)
        tree = self.tree
        for path, group in reversed(list(zip(paths, groups, strict=True))):
            holder = _at(tree, path[:-1])
            place = path[-1]
            if len(group) == 1:
                tree = _replaced(tree, path, group[0].tree)
            elif isinstance(place, int) and all(map(_is_node, holder)):
                spread = [*holder[:place], *(part.tree for part in group), *holder[place + 1 :]]
                tree = _replaced(tree, path[:-1], spread)
            else:
                return None
        return Term(tree)

    def substituted(self, choose: Callable[["Term"], "Term | None"]) -> "Term":
        """From the outside in, each operand for which `choose` gives a replacement is replaced."""
        if replacement := choose(self):
            return replacement
        return self.with_parts([operand.substituted(choose) for operand in self.operands])

    def walk(self) -> Iterator["Term"]:
        """Itself and all its parts, from left to right."""
        waiting = [self]
        while waiting:
            term = waiting.pop()
            yield term
            waiting += reversed(term.operands + term.inner)

    def cast(self, kind: pl.DataType) -> "Term":
        return Term.built(lambda values: values.cast(kind), self)

    @cached_property
    def columns(self) -> list[str] | None:
        """The columns that it reads, or None if it picks some by their type, place or pattern."""
        if self.name == "Column":
            return [self.options]
        names = self._named_columns(is_in_list=False)
        return None if b"OfExpr" in msgpack.packb(self.tree) else names  # `pl.dtype_of`

    def _named_columns(self, is_in_list: bool) -> list[str] | None:
        if self.name == "Selector":
            kind, body = _variant(self.options)
            return body["names"] if kind == "ByName" and body["strict"] else None
        if self.name == "Column":
            return [] if is_in_list and self.is_element else [self.options]
        found = [operand._named_columns(is_in_list) for operand in self.operands]
        found += [part._named_columns(is_in_list or self.name == "Eval") for part in self.inner]
        return None if None in found else [name for names in found for name in names or ()]

    @property
    def is_element(self) -> bool:
        """For a term inside a list, where `list.filter` writes the element as the column ''."""
        return self.tree in ("Element", {"Column": ""})


def serialised(expr: pl.Expr) -> bytes:
    """The bytes are equal only for equal expressions, whereas `meta.eq` takes 0.0 for -0.0."""
    try:
        return expr.meta.serialize()
    except pl.exceptions.ComputeError as error:
        raise InputError(f"{expr} cannot be sent to the actors: {error}") from None


def calls_python(expr: pl.Expr) -> bool:
    """Whether it may hold a Python function, which Polars has pickled."""
    return bool(PICKLE.search(serialised(expr)))


def _variant(tree: Tree) -> tuple[str, Tree]:
    return (tree, None) if isinstance(tree, str) else next(iter(tree.items()))


def _is_node(tree: Tree) -> bool:
    if isinstance(tree, str):
        return tree in LEAVES
    return isinstance(tree, dict) and len(tree) == 1


def _paths(tree: Tree, inner: bool) -> list[Path]:
    name, body = _variant(tree)
    if name == "Agg":
        return [(name, *path) for path in _paths(body, inner)]
    if name in LEAVES or (inner and name not in NODES):
        return []
    if name in WRAPPERS:
        return [(name,)]
    if name in PAIRS:
        return [(name, 0)]
    if name not in NODES or body.keys() != set(" ".join(NODES[name]).split()):
        raise InputError(
            f"raymr does not know the part {name!r} of this expression, as Polars "
            f"{pl.__version__} writes it. Compute it with Polars inside map_batches."
        )
    paths: list[Path] = []
    for field in (NODES[name].inner if inner else NODES[name].operands).split():
        if field == "order_by":  # an expression and its options, or nothing
            if body[field]:
                paths.append((name, field, 0))
        elif isinstance(body[field], list):
            paths += [(name, field, place) for place in range(len(body[field]))]
        else:
            paths.append((name, field))
    return paths


def _at(tree: Tree, path: Path) -> Tree:
    for key in path:
        tree = tree[key]
    return tree


def _replaced(tree: Tree, path: Path, new: Tree) -> Tree:
    if not path:
        return new
    copy = tree.copy()
    copy[path[0]] = _replaced(tree[path[0]], path[1:], new)
    return copy
