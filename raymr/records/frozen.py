"""A mutable value is pickled as it is yielded, so that it stays what it was, and has a true size.

A class that other processes cannot import stands in such a pickle as a token. Its definition
travels once with each chunk that has the token.
"""

import datetime as dt
import io
import pickle
import re
import sys
import threading
import uuid
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cache
from types import FunctionType, NoneType
from typing import Any, NamedTuple

import numpy as np

from raymr.columns.row import Row, row_type
from raymr.engine import pickling

# What each takes in memory, with its place in a list.
SCALAR_BYTES, TEXT_BYTES, TUPLE_BYTES = 40, 64, 56
SCALARS = {int, float, bool, NoneType, complex, dt.date, dt.datetime, dt.time, dt.timedelta}
SCALARS |= {Decimal, uuid.UUID, np.int64, np.int32, np.float64, np.float32, np.bool_}
MUTABLE = -1

_classes: dict[str, type] = {}
_definitions: dict[str, bytes] = {}
_local = threading.local()


class Frozen(bytes):
    __slots__ = ()


class Unpicklable(NamedTuple):
    """It may still pass from one step to the next, within a task, before its maker goes on."""

    value: Any
    reason: str


def weight(value: Any) -> int:
    """Its bytes in memory, or `MUTABLE`."""
    kind: Any = type(value)
    if kind is str or kind is bytes:
        return TEXT_BYTES + len(value)
    if kind in SCALARS:
        return SCALAR_BYTES
    if kind is not tuple and not is_record_type(kind):
        return MUTABLE
    total = TUPLE_BYTES
    for item in value:
        if type(item) in SCALARS:
            total += SCALAR_BYTES
        elif type(item) is str:
            total += TEXT_BYTES + len(item)
        elif (own := weight(item)) == MUTABLE:
            return MUTABLE
        else:
            total += own
    return total


@cache
def is_record_type(kind: type) -> bool:
    """A named tuple or a table's row, which is nothing but its fields."""
    if not issubclass(kind, tuple) or not hasattr(kind, "_make") or kind.__dictoffset__:
        return False
    return all(getattr(kind, name) is getattr(tuple, name) for name in ("__lt__", "__getitem__"))


def sealed(value: Any) -> tuple[Any, int]:
    """The value or, if that may change, a frozen copy; and its size."""
    if (size := weight(value)) != MUTABLE:
        return value, size
    frozen = freeze(value)
    return frozen, TEXT_BYTES + (len(frozen) if type(frozen) is Frozen else sys.getsizeof(value))


def thaw(item: Any) -> Any:
    if (kind := type(item)) is Frozen:
        return pickle.loads(item)
    return item.value if kind is Unpicklable else item


def freeze(value: Any) -> Frozen | Unpicklable:
    pickler = vars(_local).pop("pickler", None) or _Pickler()
    try:
        return pickler.frozen(value)
    except _IteratorError:
        return Unpicklable(value, "it holds an iterator. Yield list(...) of that instead")
    except pickling.FAILURES:
        return _frozen_by_value(value)
    finally:
        _local.pickler = pickler


def _frozen_by_value(value: Any) -> Frozen | Unpicklable:
    try:
        return Frozen(pickle.dumps(_Call(pickling.loads, pickling.dumps(value))))
    except pickling.FAILURES as error:
        return Unpicklable(value, str(error))


class _Call(NamedTuple):
    function: Any
    argument: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, (self.argument,)


class _IteratorError(Exception):
    pass


class _Pickler(pickle.Pickler):
    def __init__(self) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)

    def frozen(self, value: Any) -> Frozen:
        try:
            self.dump(value)
            return Frozen(self._file.getvalue())
        finally:
            self.clear_memo()
            self._file.seek(0)
            self._file.truncate()

    def reducer_override(self, value: Any) -> Any:
        """Python calls this for no value of a built-in type."""
        if isinstance(value, type):
            return _reduced_class(value)
        if type(value) is FunctionType:
            if not value.__module__.startswith("raymr.") and _is_users(value.__module__):
                raise pickle.PicklingError
        elif type(value).__module__ in ("builtins", "itertools") and isinstance(value, Iterator):
            raise _IteratorError
        return NotImplemented


@cache
def _is_users(module: str) -> bool:
    return module not in sys.modules or pickling.is_users(sys.modules[module])


@cache
def _reduced_class(cls: type) -> Any:
    if issubclass(cls, Row):
        return row_type, (cls._fields,)
    imported = getattr(sys.modules.get(cls.__module__), cls.__qualname__, None)
    if cls.__module__ == "builtins" or (imported is cls and not _is_users(cls.__module__)):
        return NotImplemented
    _classes[token := uuid.uuid4().hex] = cls
    return _class_of, (token,)


def _class_of(token: str) -> type:
    return _classes[token]


def definitions_for(pickles: list[Any]) -> dict[str, bytes]:
    """Of the classes whose tokens are in these buffers."""
    used = [t for t in list(_classes) if any(re.search(t.encode(), own) for own in pickles)]
    for token in set(used) - _definitions.keys():
        _definitions[token] = pickling.dumps(_classes[token])
    return {token: _definitions[token] for token in used}


def name_of(cls: type) -> tuple[str, str]:
    return cls.__module__, cls.__qualname__


def class_names() -> dict[str, tuple[str, str]]:
    """By token."""
    return {token: name_of(cls) for token, cls in list(_classes.items())}


def adopt(classes: Mapping[str, type]) -> None:
    """Let another process's tokens stand for classes of this one."""
    _classes.update(classes)


def define(definitions: Mapping[str, bytes]) -> None:
    for token in definitions.keys() - _classes.keys():
        _definitions[token] = definitions[token]
        _classes[token] = pickling.loads(definitions[token])
