"""What a function's names stand for, and which outside values are safe to work on."""

import ast
import collections
import datetime as dt
import inspect
import logging
import operator
import re
from types import FunctionType, ModuleType, NoneType
from typing import Any
from zoneinfo import ZoneInfo

from raymr.columns.row import Row
from raymr.records.shared import Counter, counter
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.source import Definition
from raymr.records.translate.table import is_operation

IMMUTABLE = {
    NoneType,
    bool,
    int,
    float,
    str,
    bytes,
    re.Pattern,
    re.RegexFlag,
    dt.date,
    dt.timedelta,
}
COLLECTIONS = {tuple, frozenset, list, set}
MAPPINGS = {dict, collections.Counter}
StandardTuple = collections.namedtuple("StandardTuple", "")
VARIES = object()


class Names:
    def __init__(self, function: FunctionType, definition: Definition) -> None:
        self.definition = definition
        code = function.__code__
        self._local = {*code.co_varnames, *code.co_cellvars, *stored_names(definition)}
        self._cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        builtins = getattr(function, "__builtins__")  # noqa: B009 (mypy's cache loses this name)
        self._outer = collections.ChainMap(function.__globals__, builtins)

    def look_up(self, node: ast.expr) -> Any:  # noqa: ANN401
        """The object that an expression names from outside the function, or `VARIES`."""
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) if name.startswith("__"):
                raise UnknownError(f"it uses the name {name}")  # a class may have mangled it
            case ast.Name(name) if name not in self._local:
                return self._outside(name)
            case ast.Attribute(owner, name) if (found := self.look_up(owner)) is not VARIES:
                return _attribute(found, name)
            case ast.Call(maker, [ast.Constant(str(name))], []) if _is_counter(self.look_up(maker)):
                return counter(name)
        return VARIES

    def _outside(self, name: str) -> object:
        try:
            return self._cells[name].cell_contents if name in self._cells else self._outer[name]
        except (KeyError, ValueError):
            raise UnknownError(f"{name} is not defined") from None


def stored_names(node: ast.AST) -> set[str]:
    return {
        part.id
        for part in ast.walk(node)
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)
    }


def _is_counter(function: object) -> bool:
    """`raymr.counter` is a wrapper that checks the arguments."""
    return isinstance(function, FunctionType) and inspect.unwrap(function) is counter


def _attribute(owner: object, name: str) -> object:
    """Only where reading it runs no user's code, as a property would."""
    is_known = type(owner) in (ModuleType, Counter, logging.Logger, logging.RootLogger)
    if is_known or is_library_class(owner):
        return getattr(owner, name, VARIES)
    is_usual = inspect.isroutine(type(owner).__getattribute__) and not isinstance(
        type(owner).__getattribute__, FunctionType
    )
    stored = getattr(owner, "__dict__", {}) if is_usual and not isinstance(owner, type) else {}
    if name in stored and inspect.getattr_static(owner, name) is stored[name]:
        return stored[name]
    return VARIES


def is_library_class(value: object) -> bool:
    classes = *IMMUTABLE, *COLLECTIONS, *MAPPINGS, dt.datetime
    return any(value is cls for cls in classes)


def is_plain(value: Any) -> bool:  # noqa: ANN401
    """Whether it is made of built-in types alone, or is an operation, which may serve as a key."""
    kind = type(value)
    if kind in IMMUTABLE or is_library_class(value) or is_operation(value):
        return True
    if kind is dt.datetime:
        return type(value.tzinfo) in (NoneType, dt.timezone, ZoneInfo)
    if kind is operator.itemgetter:
        return is_plain(value.__reduce__()[1])
    if kind in MAPPINGS:
        return _are_plain(value) and _are_plain(value.values())
    return (kind in COLLECTIONS or is_plain_tuple_class(kind)) and _are_plain(value)


def _are_plain(items: Any) -> bool:  # noqa: ANN401
    return IMMUTABLE.issuperset(map(type, items)) or all(map(is_plain, items))


def is_mutable(value: object) -> bool:
    """For a plain value."""
    if isinstance(value, tuple):
        return any(map(is_mutable, value))
    return isinstance(value, list | set | dict)


def is_plain_tuple_class(cls: object) -> bool:
    """A table's row, or a named tuple that has no code of its own."""
    if type(cls) is not type or not hasattr(cls, "_fields"):
        return False
    if cls.__bases__ != (tuple,):
        return cls.__bases__ == (Row,)
    members = vars(cls).items()
    return all(name in cls._fields or _is_standard(name, member) for name, member in members)


def _is_standard(name: str, member: object) -> bool:
    if name in ("__new__", "_make", "__annotate_func__") or not hasattr(member, "__get__"):
        return True  # Python writes these functions, and a user cannot
    standard = vars(StandardTuple).get(name)
    return isinstance(standard, FunctionType) and standard.__code__ == getattr(
        member, "__code__", 0
    )
