"""Statements, as closures from a frame to the frame of the rows that go on to the next one."""

import ast
import logging
import warnings
from collections.abc import Callable, Sequence

from raymr.records.translate import loops
from raymr.records.translate.evaluating import Expression
from raymr.records.translate.expressions import OPERATORS, Expressions, unknown
from raymr.records.translate.frames import Frame
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.loops import Statement
from raymr.records.translate.names import VARIES, stored_names
from raymr.records.translate.operating import as_lists, kinds_of, perform
from raymr.records.translate.values import Piece

LOG_LEVELS = "debug", "info", "warning", "error", "exception", "critical"
# They change nothing that a function can read. The rows that reach one run as Python.
REPORTING = [print, warnings.warn]
REPORTING += [getattr(owner, name) for owner in (logging, logging.Logger) for name in LOG_LEVELS]


def in_python(frame: Frame) -> Frame:
    frame.doubt("it prints, logs or raises")
    return frame.nobody()


class Statements:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._names = expressions.names

    def body(self, nodes: Sequence[ast.stmt]) -> Statement:
        statements = list(map(self._statement, nodes))
        if in_python in statements:
            raise UnknownError("it prints, logs or raises for every record")
        return _in_turn(statements)

    def _block(self, nodes: Sequence[ast.stmt]) -> Statement:
        return _in_turn(list(map(self._statement, nodes)))

    def _statement(self, node: ast.stmt) -> Statement:  # noqa: C901 (one case for each kind)
        expressions = self._expressions
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()) | ast.AnnAssign(ast.Name(), value=None):
                return _in_turn([])
            case ast.Assign(targets, value):
                return self._assignment(targets, value)
            case ast.AnnAssign(target, _, ast.expr() as value):
                return self._assignment([target], value)
            case ast.AugAssign(ast.Name(name), sign, value) if type(sign) in OPERATORS:
                return _update(name, OPERATORS[type(sign)], expressions.of(value))
            case ast.Return(value):
                return _return(expressions.iterable(value or ast.Constant(None)))
            case ast.Expr(ast.Yield(value)):
                return _yield(expressions.of(value or ast.Constant(None)))
            case ast.Expr(ast.YieldFrom(value)):
                return _yield_from(expressions.iterable(value))
            case ast.Expr(ast.Call(function) as call) if self._is_report(function):
                return self._in_python(call)
            case ast.Expr(value):
                return _evaluate(expressions.of(value))
            case ast.If(test, body, otherwise):
                return self._if(test, self._block(body), self._block(otherwise))
            case ast.Assert(test, message):
                expressions.of(message or ast.Constant(None))
                return self._if(test, _in_turn([]), in_python)
            case ast.Raise(error, None | ast.Name() | ast.Constant()):
                return self._raise(error)
            case ast.Try(body, handlers, otherwise, []):
                # A row that raises is in doubt, so only the function itself runs a handler.
                for handler in handlers:
                    self._block(handler.body)
                return self._block([*body, *otherwise])
            case ast.For():
                return self._for(node)
            case ast.Continue():
                return loops.go_on
            case ast.Break():
                return loops.break_off
        raise unknown(node)

    def _assignment(self, nodes: Sequence[ast.expr], node: ast.expr) -> Statement:
        unpacks = len(nodes) == 1 and isinstance(nodes[0], ast.Tuple | ast.List)
        expression = (self._expressions.iterable if unpacks else self._expressions.of)(node)
        targets = list(map(self._expressions.target, nodes))

        def run(frame: Frame) -> Frame:
            value = expression(frame)
            for target in targets:
                target(frame, value)
            return frame

        return run

    def _if(self, test: ast.expr, if_true: Statement, if_false: Statement) -> Statement:
        condition = self._expressions.condition(test)

        def run(frame: Frame) -> Frame:
            yes, no = condition(frame)
            return frame.join([if_true(yes), if_false(no)])

        return run

    def _for(self, node: ast.For) -> Statement:
        assigned = set().union(*map(stored_names, [node.target, *node.body]))
        inside = {id(part) for statement in node.body for part in ast.walk(statement)}
        inside |= set(map(id, ast.walk(node.target)))
        others = [
            part
            for part in ast.walk(self._names.definition)
            if isinstance(part, ast.Name) and id(part) not in inside
        ]
        # This is only a guess. A wrong one leaves a variable without a value, and so rows in doubt.
        outlives = {name.id for name in others} - set().union(*map(stored_names, others))
        return loops.Loop(
            items=self._expressions.of(node.iter),
            target=self._expressions.target(node.target),
            body=self._block(node.body),
            otherwise=self._block(node.orelse),
            assigned=assigned,
            needs_rounds=bool(assigned & outlives) or _may_leave(node.body),
        )

    def _is_report(self, node: ast.expr) -> bool:
        callee = self._names.look_up(node)
        function = getattr(callee, "__func__", callee)
        return any(function is report for report in REPORTING)

    def _raise(self, error: ast.expr | None) -> Statement:
        if not isinstance(error, ast.Call):
            return self._in_python(ast.Call(ast.Constant(None), [error] if error else [], []))
        cls = self._names.look_up(error.func)
        if not (isinstance(cls, type) and issubclass(cls, BaseException)):
            raise unknown(error)
        return self._in_python(error)

    def _in_python(self, call: ast.Call) -> Statement:
        """Its arguments have to be known all the same, or they might change something."""
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
            if self._names.look_up(argument) is VARIES:
                self._expressions.of(argument)
        return in_python


def _may_leave(
    nodes: Sequence[ast.AST], by: type | tuple[type, ...] = (ast.Return, ast.Break)
) -> bool:
    for node in nodes:
        if isinstance(node, ast.For):
            if _may_leave(node.body, ast.Return) or _may_leave(node.orelse, by):
                return True
        elif isinstance(node, by) or _may_leave(list(ast.iter_child_nodes(node)), by):
            return True
    return False


def _in_turn(statements: Sequence[Statement]) -> Statement:
    def run(frame: Frame) -> Frame:
        for statement in statements:
            if not len(frame):
                break
            try:
                frame = statement(frame)
            except UnknownError as reason:
                frame.doubt(reason)
                frame = frame.nobody()
        return frame

    return run


def _evaluate(expression: Expression) -> Statement:
    def run(frame: Frame) -> Frame:
        expression(frame)
        return frame

    return run


def _update(name: str, operation: Callable[..., object], expression: Expression) -> Statement:
    def run(frame: Frame) -> Frame:
        old = frame.read(name)
        if any(issubclass(kind, list | set | dict) for kind in kinds_of(old)):
            raise UnknownError(f"it changes {name} in place")
        frame.assign(name, perform(frame, operation, old, expression(frame)))
        return frame

    return run


def _return(expression: Expression) -> Statement:
    def run(frame: Frame) -> Frame:
        frame.scope.returned.append(Piece(frame.rows, expression(frame)))
        return frame.nobody()

    return run


def _yield(expression: Expression) -> Statement:
    def run(frame: Frame) -> Frame:
        frame.scope.yielded.append(Piece(frame.rows, expression(frame)))
        return frame

    return run


def _yield_from(expression: Expression) -> Statement:
    def run(frame: Frame) -> Frame:
        loops.yield_each(frame, as_lists(frame, expression(frame)))
        return frame

    return run
