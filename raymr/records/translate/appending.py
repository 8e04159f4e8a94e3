"""A function that only fills a list and returns it, as the generator that it could have been."""

import ast
import copy
from collections.abc import Sequence


def as_generator(body: Sequence[ast.stmt]) -> list[ast.stmt] | None:
    """None unless one list is made at the top level, and then only appended to and returned."""
    match body[-1]:
        case ast.Return(ast.Name(name)):
            pass
        case _:
            return None
    starts = [at for at, node in enumerate(body) if _makes_list(node, name)]
    if len(starts) != 1 or _nodes_in(body[: starts[0]], ast.Return):
        return None
    rewriter = _Rewriter(name)
    rest = [rewriter.visit(copy.deepcopy(node)) for node in body[starts[0] + 1 :]]
    statements = [*body[: starts[0]], *rest]
    is_used_otherwise = any(node.id == name for node in _nodes_in(statements, ast.Name))
    return None if is_used_otherwise or rewriter.returns_other else statements


def _makes_list(node: ast.stmt, name: str) -> bool:
    match node:
        case ast.Assign([ast.Name(target)], ast.List([])):
            return target == name
        case ast.AnnAssign(ast.Name(target), _, ast.List([])):
            return target == name
    return False


def _nodes_in(statements: Sequence[ast.stmt], kind: type) -> list:
    return [node for part in statements for node in ast.walk(part) if isinstance(node, kind)]


class _Rewriter(ast.NodeTransformer):
    def __init__(self, name: str) -> None:
        self._name = name
        self.returns_other = False

    def visit_Expr(self, node: ast.Expr) -> ast.Expr:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(self._name), "append"), [item], []):
                return ast.Expr(ast.Yield(item))
            case ast.Call(ast.Attribute(ast.Name(self._name), "extend"), [items], []):
                return ast.Expr(ast.YieldFrom(items))
        return node

    def visit_Return(self, node: ast.Return) -> ast.Return:
        self.returns_other |= not (isinstance(node.value, ast.Name) and node.value.id == self._name)
        return ast.Return(None)
