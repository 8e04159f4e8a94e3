"""A mutable value is pickled as it is yielded, so it stays what it was, and has a true size."""

import datetime as dt
import pickle
import sys
import uuid
import weakref
from collections.abc import Callable, Iterator
from decimal import Decimal
from types import FunctionType, NoneType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from raymr.columns.row import Row, row_type
from raymr.engine.shipping import pickling
from raymr.records.classes import Token, class_of, token_for

# What a value takes in memory with its place in a list, apart from its characters or items.
SCALAR_BYTES = 40
TEXT_BYTES = 64
TUPLE_BYTES = 56
SCALARS = {int, float, bool, NoneType, complex, dt.date, dt.datetime, dt.time, dt.timedelta}
SCALARS |= {Decimal, uuid.UUID, np.int64, np.int32, np.float64, np.float32, np.bool_}
ATOMS = SCALARS | {str, bytes}
MUTABLE = -1
# Their `copy` shares nothing with them but their items.
COLLECTIONS = {list, set, frozenset}

# The answers of `is_record_type`, which hold for the whole process. An entry is keyed by its type's
# id and goes when the type does, since a weak dictionary would be too slow to ask for each record.
_record_types: dict[int, bool] = {}


class Frozen(bytes):
    """The pickle of a mutable value."""

    __slots__ = ()


class Unpicklable(NamedTuple):
    """It may still pass from one step to the next, within a task, before its maker goes on."""

    value: object
    reason: str


def weight(value: Any) -> int:  # noqa: ANN401
    """Its bytes in memory, or `MUTABLE`.

    This runs for every record. So it compares exact types, which mypy cannot follow, and weighs a
    tuple's usual items without a further call.
    """
    kind = type(value)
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
        else:
            size = weight(item)
            if size == MUTABLE:
                return MUTABLE
            total += size
    return total


def is_record_type(kind: type) -> bool:
    """Whether it is a named tuple or a table's row, which is nothing but its fields."""
    if not issubclass(kind, tuple):
        return False
    answer = _record_types.get(id(kind))
    if answer is None:
        answer = _record_types[id(kind)] = _is_only_fields(kind)
        weakref.finalize(kind, _record_types.pop, id(kind))
    return answer


def _is_only_fields(kind: type) -> bool:
    if not hasattr(kind, "_make") or kind.__dictoffset__:
        return False
    return all(getattr(kind, name) is getattr(tuple, name) for name in ("__lt__", "__getitem__"))


def thaw(item: object) -> object:
    if type(item) is Frozen:
        return pickle.loads(item)
    return item.value if type(item) is Unpicklable else item


class Freezer(pickle.Pickler):
    """Serves one chunk. Its pickles can be thawed while its `tokens`, or its run, are alive."""

    def __init__(self) -> None:
        self.tokens: list[Token] = []
        self._reduced_classes: dict[type, object] = {}
        self._users_modules: dict[str, bool] = {}
        self._written: list[bytes] = []
        super().__init__(SimpleNamespace(write=self._written.append), pickle.HIGHEST_PROTOCOL)

    def seal(self, value: object) -> tuple[object, int]:
        """The value or, if that may change, a frozen copy; and its size."""
        size = weight(value)
        if size != MUTABLE:
            return value, size
        frozen = self.freeze(value)
        size = len(frozen) if type(frozen) is Frozen else sys.getsizeof(value)
        return frozen, TEXT_BYTES + size

    def copy(self, value: Any) -> tuple[object, int]:  # noqa: ANN401
        """An equal value that shares nothing mutable with this one, if it pickles; and its size."""
        kind = type(value)
        if kind in COLLECTIONS:
            size = weight(tuple(value))
        elif kind is dict:
            size = weight((*value, *value.values()))
        else:
            size = weight(value)
            if size != MUTABLE:
                return value, size
        if size != MUTABLE:
            return value.copy(), size
        item, size = self.seal(value)
        return thaw(item), size

    def freeze(self, value: object) -> Frozen | Unpicklable:
        try:
            self.dump(value)
            return Frozen(b"".join(self._written))
        except _IteratorError:
            return Unpicklable(value, "it holds an iterator. Yield list(...) of that instead")
        except pickling.FAILURES:
            return _freeze_by_value(value)
        finally:
            # `clear_memo` would take as long as the largest value so far needed.
            self.memo = {}
            self._written.clear()

    def reducer_override(self, value: object) -> Any:  # noqa: ANN401
        """Pickle asks this about every value that is not of a basic type, such as a list."""
        if isinstance(value, type):
            if value not in self._reduced_classes:
                self._reduced_classes[value] = self._reduce_class(value)
            return self._reduced_classes[value]
        if type(value) is FunctionType:
            if not value.__module__.startswith("raymr.") and self._is_users(value.__module__):
                raise pickle.PicklingError  # `freeze` then pickles it by value
        elif type(value).__module__ in ("builtins", "itertools") and isinstance(value, Iterator):
            raise _IteratorError
        return NotImplemented

    def _reduce_class(self, cls: type) -> object:
        if issubclass(cls, Row):
            return row_type, (cls._fields,)
        module = cls.__module__
        imported = getattr(sys.modules.get(module), cls.__qualname__, None)
        if module == "builtins" or (imported is cls and not self._is_users(module)):
            return NotImplemented
        token = token_for(cls)
        self.tokens.append(token)
        return _class_of, (token.name,)

    def _is_users(self, module: str) -> bool:
        if module not in self._users_modules:
            is_users = module not in sys.modules or pickling.is_users(sys.modules[module])
            self._users_modules[module] = is_users
        return self._users_modules[module]


def _freeze_by_value(value: object) -> Frozen | Unpicklable:
    try:
        return Frozen(pickle.dumps(_Call(pickling.loads, pickling.dumps(value))))
    except pickling.FAILURES as error:
        return Unpicklable(value, str(error))


class _Call(NamedTuple):
    """It is unpickled as `function(argument)`."""

    function: Callable[[bytes], object]
    argument: bytes

    def __reduce__(self) -> tuple[object, ...]:
        return self.function, (self.argument,)


class _IteratorError(Exception):
    pass


def _class_of(token: str) -> type:
    """The pickles in checkpoints call this function by its name."""
    return class_of(token)
