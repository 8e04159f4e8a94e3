"""From something that can be called to a closure that calls it for many rows."""

import ast
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType, MethodWrapperType
from typing import Any

from raymr.records.shared import Counter
from raymr.records.stand_ins import Fields
from raymr.records.translate.appending import as_generator
from raymr.records.translate.evaluating import (
    Call,
    Expression,
    merge_branches,
    method_call,
    operation_call,
    pattern_call,
    tuples_of,
)
from raymr.records.translate.expressions import Expressions
from raymr.records.translate.frames import Frame
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.merging import gather, typed
from raymr.records.translate.names import Names, is_mutable, is_plain, is_plain_tuple_class
from raymr.records.translate.operating import perform
from raymr.records.translate.source import Definition
from raymr.records.translate.statements import Statements
from raymr.records.translate.table import METHOD_NAMES, PATTERN_SHORTHANDS, is_operation
from raymr.records.translate.values import Constant, Ints, Piece, Tuples, Value

FindDefinition = Callable[[FunctionType], Definition]


def compile_call(callee: object, count: int, find_definition: FindDefinition) -> Call:
    """For a call with `count` arguments. It raises `UnknownError` unless all is understood."""
    compiler = Compiler(find_definition)
    name = getattr(callee, "__name__", type(callee).__name__)
    try:
        call = compiler.call_of(callee, name, count, ())
    except RecursionError:
        raise UnknownError("it is nested too deeply") from None
    if compiler.reads_mutable and compiler.may_update_in_place:
        raise UnknownError("an operator such as += may change a list, a set or a dict from outside")
    return call


class Compiler:
    def __init__(self, find_definition: FindDefinition) -> None:
        self._find_definition = find_definition
        self._callers: list[FunctionType] = []
        self._is_lazy = False
        self.reads_mutable = False
        self.may_update_in_place = False

    def constant(self, value: object, name: str) -> Expression:
        if not is_plain(value):
            raise UnknownError(f"it uses {name:.60}, which is a {type(value).__name__}")
        self.reads_mutable |= is_mutable(value)
        return lambda frame: Constant(value, len(frame))

    @contextmanager
    def lazily(self, is_lazy: bool = True) -> Iterator[None]:
        """Around code that CPython runs only as far as it is read, and columns run to its end."""
        before = self._is_lazy
        self._is_lazy |= is_lazy
        yield
        self._is_lazy = before

    def call_of(self, callee: Any, name: str, count: int, keywords: Sequence[str]) -> Call:  # noqa: ANN401
        kind = type(callee)
        is_counting = kind is MethodType and callee.__func__ is Counter.add
        if self._is_lazy and (is_counting or callee is next):
            raise UnknownError(f"it calls {name} in a generator")
        if is_operation(callee):
            as_method = callee in PATTERN_SHORTHANDS and pattern_call(callee, count, keywords)
            return as_method or operation_call(callee, keywords)
        if kind is FunctionType:
            return self._function(callee, count, keywords)
        if is_counting:
            return self._bound(callee, count, keywords, partial(_count, callee.__self__.name))
        if is_plain_tuple_class(callee) and callee._fields:
            return self._bound(callee, count, keywords, partial(_construct, callee))
        if kind is partial and not set(keywords) & set(callee.keywords):
            return self._partial(callee, name, count, keywords)
        if kind in (BuiltinMethodType, MethodWrapperType) and callee.__name__ in METHOD_NAMES:
            method = method_call(callee.__name__, keywords)
            return self._with_constants(method, [callee.__self__], [], name)
        if kind is operator.itemgetter and count == 1 and not keywords:
            return self._item_getter(callee.__reduce__()[1], name)
        if kind is Fields and not callee.nulls_first:
            return partial(_pick_fields, callee)
        raise UnknownError(f"it calls {name:.60}" if self._callers else "it is no plain function")

    def _partial(
        self, callee: partial[Any], name: str, count: int, keywords: Sequence[str]
    ) -> Call:
        all_keywords = [*keywords, *callee.keywords]
        call = self.call_of(callee.func, name, len(callee.args) + count, all_keywords)
        return self._with_constants(call, callee.args, list(callee.keywords.values()), name)

    def _with_constants(
        self, call: Call, before: Sequence[object], after: Sequence[object], name: str
    ) -> Call:
        first, last = ([self.constant(value, name) for value in side] for side in (before, after))

        def extended(frame: Frame, values: list[Value]) -> Value:
            return call(
                frame, [*(one(frame) for one in first), *values, *(one(frame) for one in last)]
            )

        return extended

    def _item_getter(self, keys: Sequence[object], name: str) -> Call:
        constants = [self.constant(key, name) for key in keys]

        def call(frame: Frame, values: list[Value]) -> Value:
            items = [perform(frame, operator.getitem, *values, key(frame)) for key in constants]
            return items[0] if len(items) == 1 else tuples_of(frame, items)

        return call

    def _bound(
        self,
        callee: Callable[..., object],
        count: int,
        keywords: Sequence[str],
        run: Callable[[Frame, dict[str, Value]], Value],
    ) -> Call:
        """A call that gives `run` each parameter's value."""
        signature = inspect.signature(callee, follow_wrapped=False)
        try:
            numbered = {name: count + at for at, name in enumerate(keywords)}
            places = signature.bind(*range(count), **numbered).arguments
        except TypeError:
            raise UnknownError("a call does not fit its function's parameters") from None
        defaults = {
            name: self.constant(parameter.default, name)
            for name, parameter in signature.parameters.items()
            if name not in places
        }

        def call(frame: Frame, values: list[Value]) -> Value:
            given = {name: values[at] for name, at in places.items()}
            return run(frame, given | {name: default(frame) for name, default in defaults.items()})

        return call

    def _function(self, function: FunctionType, count: int, keywords: Sequence[str]) -> Call:
        if function in self._callers:
            raise UnknownError(f"{function.__name__} calls itself")
        definition = self._find_definition(function)
        if definition.args.vararg or definition.args.kwarg or "__signature__" in vars(function):
            raise UnknownError(f"{function.__name__} takes any number of arguments")
        nodes = definition.body
        is_generator = inspect.isgeneratorfunction(function)
        rewritten = None if is_generator or not isinstance(nodes, list) else as_generator(nodes)
        nodes = rewritten or nodes
        self.may_update_in_place |= _may_update_in_place(definition)
        # The step itself reads its function's generator to the end.
        with self.lazily(is_generator and bool(self._callers)):
            self._callers.append(function)
            statements = Statements(Expressions(Names(function, definition), self))
            body = statements.body(nodes if isinstance(nodes, list) else [ast.Return(nodes)])
            self._callers.pop()

        def run(frame: Frame, arguments: dict[str, Value]) -> Value:
            inner = frame.call(arguments)
            ended = body(inner)
            if is_generator:
                return Iterators.over(gather(len(frame), inner.scope.yielded))
            if rewritten:
                return gather(len(frame), inner.scope.yielded)
            nones = Piece(ended.rows, Constant(None, len(ended)))
            return merge_branches(frame, [*inner.scope.returned, nones])

        return self._bound(function, count, keywords, run)


def _may_update_in_place(definition: Definition) -> bool:
    """Whether `+=` or its kin is used on a name that may hold more than a number or a string."""
    updated, stores = set(), []
    harmless: set[int] = set()
    for node in ast.walk(definition):
        match node:
            case ast.AugAssign(ast.Name(name) as target):
                updated.add(name)
                harmless.add(id(target))
            case ast.Assign(targets, ast.Constant()):
                harmless.update(map(id, targets))
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                if all(isinstance(value, ast.Constant) for value in values):
                    harmless.update(map(id, targets))
            case ast.Name(name, ast.Store()) | ast.arg(name):
                stores.append((name, id(node)))
    return any(name in updated and store not in harmless for name, store in stores)


def _construct(cls: Any, frame: Frame, fields: dict[str, Value]) -> Value:  # noqa: ANN401
    return Tuples([fields[name] for name in cls._fields], cls)


def _pick_fields(picker: Fields, frame: Frame, values: list[Value]) -> Value:
    (rows,) = values
    names = getattr(rows.kind, "_fields", ())
    if not (isinstance(rows, Tuples) and set(picker.names) <= set(names)):
        raise UnknownError("its records are no rows with those fields")
    fields = [rows.fields[names.index(name)] for name in picker.names]
    return fields[0] if picker.bare else Tuples(fields)


def _count(name: str, frame: Frame, arguments: dict[str, Value]) -> Value:
    amounts = typed(arguments["n"])
    if not isinstance(amounts, Ints):
        raise UnknownError("it counts what is no integer")
    frame.scope.ledger.counts.append((name, frame.origins(), amounts.array))
    return Constant(None, len(frame))
