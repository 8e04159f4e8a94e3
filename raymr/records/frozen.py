"""A mutable value is pickled as it is yielded, so it stays what it was, and has a true size."""

import datetime as dt
import io
import pickle
import sys
import uuid
import weakref
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from types import FunctionType, NoneType
from typing import Any, NamedTuple

import numpy as np

from raymr.columns.row import Row, row_type
from raymr.engine.shipping import pickling
from raymr.records.classes import Token, class_of, token_for

# What each takes in memory, with its place in a list.
SCALAR_BYTES, TEXT_BYTES, TUPLE_BYTES = 40, 64, 56
SCALARS = {int, float, bool, NoneType, complex, dt.date, dt.datetime, dt.time, dt.timedelta}
SCALARS |= {Decimal, uuid.UUID, np.int64, np.int32, np.float64, np.float32, np.bool_}
MUTABLE = -1

# By id, so as to keep no type alive. A weak dictionary would be too slow to ask for each record.
_record_types: dict[int, bool] = {}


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


def is_record_type(kind: type) -> bool:
    """A named tuple or a table's row, which is nothing but its fields."""
    if not issubclass(kind, tuple):
        return False
    if (answer := _record_types.get(id(kind))) is None:
        answer = _record_types[id(kind)] = _is_only_fields(kind)
        weakref.finalize(kind, _record_types.pop, id(kind))
    return answer


def _is_only_fields(kind: type) -> bool:
    if not hasattr(kind, "_make") or kind.__dictoffset__:
        return False
    return all(getattr(kind, name) is getattr(tuple, name) for name in ("__lt__", "__getitem__"))


def thaw(item: Any) -> Any:
    if (kind := type(item)) is Frozen:
        return pickle.loads(item)
    return item.value if kind is Unpicklable else item


class Freezer(pickle.Pickler):
    """Serves one chunk. Its pickles can be thawed while its `tokens`, or its run, are alive."""

    def __init__(self) -> None:
        self.tokens: list[Token] = []
        self._classes: dict[type, Any] = {}
        self._file = io.BytesIO()
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)

    def sealed(self, value: Any) -> tuple[Any, int]:
        """The value or, if that may change, a frozen copy; and its size."""
        if (size := weight(value)) != MUTABLE:
            return value, size
        frozen = self.freeze(value)
        size = len(frozen) if type(frozen) is Frozen else sys.getsizeof(value)
        return frozen, TEXT_BYTES + size

    def freeze(self, value: Any) -> Frozen | Unpicklable:
        try:
            self.dump(value)
            return Frozen(self._file.getvalue())
        except _IteratorError:
            return Unpicklable(value, "it holds an iterator. Yield list(...) of that instead")
        except pickling.FAILURES:
            return _frozen_by_value(value)
        finally:
            self.clear_memo()
            self._file.seek(0)
            self._file.truncate()

    def reducer_override(self, value: Any) -> Any:
        """Python calls this for no value of a built-in type."""
        if isinstance(value, type):
            if value not in self._classes:
                self._classes[value] = self._reduced_class(value)
            return self._classes[value]
        if type(value) is FunctionType:
            if not value.__module__.startswith("raymr.") and _is_users(value.__module__):
                raise pickle.PicklingError
        elif type(value).__module__ in ("builtins", "itertools") and isinstance(value, Iterator):
            raise _IteratorError
        return NotImplemented

    def _reduced_class(self, cls: type) -> Any:
        if issubclass(cls, Row):
            return row_type, (cls._fields,)
        imported = getattr(sys.modules.get(cls.__module__), cls.__qualname__, None)
        if cls.__module__ == "builtins" or (imported is cls and not _is_users(cls.__module__)):
            return NotImplemented
        self.tokens.append(token := token_for(cls))
        return _class_of, (token.name,)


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


@cache
def _is_users(module: str) -> bool:
    return module not in sys.modules or pickling.is_users(sys.modules[module])


def _class_of(token: str) -> type:
    """The pickles in checkpoints call this function by its name."""
    return class_of(token)
