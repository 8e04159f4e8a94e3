"""Expressions, as closures from a frame to a value. Syntax without a case here is unknown."""

import ast
import operator
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from raymr.records.translate import evaluating
from raymr.records.translate.evaluating import Call, Clause, Condition, Expression, Target
from raymr.records.translate.frames import Frame
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.merging import side_by_side
from raymr.records.translate.names import VARIES, Names, stored_names
from raymr.records.translate.operating import as_lists, perform, truth
from raymr.records.translate.table import ITERATED_AT, METHOD_NAMES, Operation, is_operation, sliced
from raymr.records.translate.values import Dicts, Tuples, Value

OPERATORS: dict[type[ast.AST], Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
CONVERSIONS: dict[int, Operation] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


class Linker(Protocol):
    """What a function's expressions need to know of the world outside it."""

    def call_of(self, callee: object, name: str, count: int, keywords: Sequence[str]) -> Call: ...

    def constant(self, value: object, name: str) -> Expression: ...

    def lazily(self) -> AbstractContextManager[None]: ...


def unknown(node: ast.AST) -> UnknownError:
    first_line = ast.unparse(node).partition("\n")[0]
    return UnknownError(f"it has `{first_line:.60}`")


class Expressions:
    def __init__(self, names: Names, linker: Linker) -> None:
        self.names = names
        self._linker = linker

    def of(self, node: ast.expr) -> Expression:  # noqa: C901 (one case for each kind of syntax)
        if (outside := self.names.look_up(node)) is not VARIES:
            return self._linker.constant(outside, ast.unparse(node))
        match node:
            case ast.Constant(value):
                return self._linker.constant(value, repr(value))
            case ast.Name(name):
                return lambda frame: frame.read(name)
            case ast.NamedExpr(ast.Name(name), value):
                return evaluating.naming(name, self.of(value))
            case ast.UnaryOp(ast.Not(), operand):
                return evaluating.negation(self.of(operand))
            case ast.UnaryOp(sign, operand):
                return self._operation(OPERATORS[type(sign)], operand)
            case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
                return self._operation(OPERATORS[type(sign)], left, right)
            case ast.BoolOp(word, operands) if not _names_a_value(*operands[1:]):
                return evaluating.short_circuit(isinstance(word, ast.Or), [*map(self.of, operands)])
            case ast.IfExp(test, yes, no) if not _names_a_value(node):
                return evaluating.choice(self.condition(test), self.of(yes), self.of(no))
            case ast.Compare(first, signs, others) if not _names_a_value(*others[1:]):
                tests = list(map(self._comparison, signs, others))
                return evaluating.comparison_chain(self.of(first), tests)
            case ast.Subscript(value, ast.Slice(start, stop, step)):
                bounds = (bound or ast.Constant(None) for bound in (start, stop, step))
                return self._operation(sliced, value, *bounds)
            case ast.Subscript(value, index):
                return self._operation(operator.getitem, value, index)
            case ast.Attribute(owner, name):
                return evaluating.attribute(self.of(owner), name)
            case ast.Call():
                return self._call(node)
            case ast.JoinedStr(parts):
                return evaluating.concatenation(list(map(self.of, parts)))
            case ast.FormattedValue(value, conversion, spec):
                return self._formatted(value, conversion, spec)
        return self._collection(node)

    def iterable(self, node: ast.expr) -> Expression:
        """For what is read at once. A generator that waited could see its variables change."""
        if not isinstance(node, ast.GeneratorExp):
            return self.of(node)
        with self._linker.lazily():
            lists = self._comprehension(node)
        return lambda frame: Iterators.over(as_lists(frame, lists(frame)))

    def condition(self, node: ast.expr) -> Condition:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                opposite = self.condition(operand)
                return lambda frame: opposite(frame)[::-1]
            case ast.BoolOp(word, operands):
                tests = list(map(self.condition, operands))
                return evaluating.compound_condition(isinstance(word, ast.Or), tests)
        value = self.of(node)
        return lambda frame: frame.divide(truth(frame, value(frame)))

    def target(self, node: ast.expr) -> Target:
        match node:
            case ast.Name(name) if not name.startswith("__"):
                return lambda frame, value: frame.assign(name, value)
            case ast.Starred(inner):
                return self.target(inner)
            case ast.Tuple(parts) | ast.List(parts):
                stars = (at for at, part in enumerate(parts) if isinstance(part, ast.Starred))
                return evaluating.unpacking(list(map(self.target, parts)), next(stars, None))
        raise UnknownError(f"it changes `{ast.unparse(node):.60}`")

    def _operation(self, operation: Operation, *nodes: ast.expr) -> Expression:
        operands = list(map(self.of, nodes))
        return lambda frame: perform(frame, operation, *(operand(frame) for operand in operands))

    def _comparison(self, sign: ast.cmpop, node: ast.expr) -> evaluating.Comparison:
        is_negated = isinstance(sign, ast.NotIn | ast.IsNot)
        match sign, node:
            case ast.In() | ast.NotIn(), ast.Set(items):
                # Elsewhere a set's order would show, and CPython builds a display in its own way.
                choices = self._operation(frozenset, ast.Tuple(items))
                return evaluating.Comparison(operator.contains, choices, is_negated)
            case ast.In() | ast.NotIn(), _:
                choices = self.of(ast.Tuple(node.elts) if isinstance(node, ast.List) else node)
                return evaluating.Comparison(operator.contains, choices, is_negated)
            case ast.Is() | ast.IsNot(), ast.Constant(None | True | False):
                return evaluating.Comparison(operator.is_, self.of(node), is_negated)
            case ast.Is() | ast.IsNot(), _:
                raise UnknownError("it compares values by `is`")
        return evaluating.Comparison(OPERATORS[type(sign)], self.of(node), is_negated)

    def _formatted(self, node: ast.expr, conversion: int, spec: ast.expr | None) -> Expression:
        value = self._operation(CONVERSIONS[conversion], node) if conversion > 0 else self.of(node)
        specs = [self.of(spec)] if spec else []
        return lambda frame: perform(frame, format, value(frame), *(one(frame) for one in specs))

    def _collection(self, node: ast.expr) -> Expression:
        match node:
            case ast.Tuple(parts):
                fields = self._items(parts)
                return lambda frame: evaluating.tuples_of(frame, fields(frame))
            case ast.List(parts):
                items = self._items(parts)
                return lambda frame: side_by_side(len(frame), items(frame))
            case ast.Dict(keys, parts) if names := _distinct_strings(keys):
                values = self._items(parts)
                return lambda frame: Dicts(names, Tuples(values(frame)))
            case ast.Dict([], []):
                return self._operation(dict)
            case ast.ListComp():
                return self._comprehension(node)
            case ast.SetComp():
                lists = self._comprehension(node)
                return lambda frame: perform(frame, set, lists(frame))
        raise unknown(node)

    def _items(self, nodes: Sequence[ast.expr]) -> Callable[[Frame], list[Value]]:
        parts = [(isinstance(node, ast.Starred), self.of(_without_star(node))) for node in nodes]
        return lambda frame: evaluating.splice_stars(frame, parts)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> Expression:
        if _names_a_value(node) or any(clause.is_async for clause in node.generators):
            raise unknown(node)
        clauses = [
            Clause(
                self.iterable(one.iter), self.target(one.target), [*map(self.condition, one.ifs)]
            )
            for one in node.generators
        ]
        hidden = set().union(*(stored_names(clause.target) for clause in node.generators))
        return evaluating.comprehension(clauses, self.of(node.elt), hidden)

    def _call(self, node: ast.Call) -> Expression:
        callee = self.names.look_up(node.func)
        keywords = [keyword.arg or "" for keyword in node.keywords]
        nodes = [*node.args, *(keyword.value for keyword in node.keywords)]
        if not all(keywords):
            raise unknown(node)
        if callee is map and len(node.args) == len(nodes) == 2:
            return self._map(*nodes)
        if callee is not VARIES:
            call = self._linker.call_of(callee, ast.unparse(node.func), len(node.args), keywords)
            iterates = is_operation(callee) and callee in ITERATED_AT
        elif isinstance(node.func, ast.Attribute) and node.func.attr in METHOD_NAMES:
            call = evaluating.method_call(node.func.attr, keywords)
            nodes.insert(0, node.func.value)
            iterates = node.func.attr == "join"
        else:
            if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Call):
                self.of(node.func.value)  # the first of a chain of calls is the more telling
            raise UnknownError(f"it calls {ast.unparse(node.func):.60}")
        arguments = list(map(self.iterable if iterates else self.of, nodes))
        return lambda frame: call(frame, [argument(frame) for argument in arguments])

    def _map(self, function: ast.expr, items: ast.expr) -> Expression:
        with self._linker.lazily():
            callee = self.names.look_up(function)
            call = self._linker.call_of(callee, ast.unparse(function), 1, ())
        return evaluating.mapping(call, self.of(items))


def _without_star(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Starred) else node


def _names_a_value(*nodes: ast.expr) -> bool:
    """A `:=` that only some rows reach would leave the others with an old value."""
    return any(isinstance(part, ast.NamedExpr) for node in nodes for part in ast.walk(node))


def _distinct_strings(nodes: Sequence[ast.expr | None]) -> tuple[str, ...]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    strings = tuple(dict.fromkeys(value for value in values if isinstance(value, str)))
    return strings if len(strings) == len(nodes) else ()
