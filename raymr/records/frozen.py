"""A mutable value is pickled as it is yielded, so it stays what it was, and has a true size."""

import copyreg
import datetime as dt
import inspect
import pickle
import sys
import uuid
import weakref
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from functools import wraps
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
CONTAINERS = {list, dict, set}
MUTABLE = -1
# A pickle ends in a full stop. With one of these after that, it holds the parts of a value, which
# takes a fraction of the time that pickle needs to look up and call a class.
INSTANCE_MARK = b"I"
ARRAY_MARK = b"A"
FULL_STOP = ord(".")
# With any of these, a class has a say in how its instances are made, pickled or dropped.
PICKLE_HOOKS = (
    *("__new__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__del__"),
    *("__getnewargs__", "__getnewargs_ex__", "__getattr__", "__getattribute__"),
)


class Frozen(bytes):
    """The pickle of a mutable value."""

    __slots__ = ()


class Unpicklable(NamedTuple):
    """It may still pass from one step to the next, within a task, before its maker goes on."""

    value: object
    reason: str


def weight(value: Any) -> int:  # noqa: ANN401
    """Its bytes in memory, or `MUTABLE`.

    This runs for every record, so it compares exact types, which mypy cannot follow.
    """
    kind = type(value)
    if kind is str or kind is bytes:
        return TEXT_BYTES + len(value)
    if kind in SCALARS:
        return SCALAR_BYTES
    is_tuple = isinstance(value, tuple) and (kind is tuple or is_record_type(kind))
    return weight_of_items(value) if is_tuple else MUTABLE


def weight_of_items(items: Collection[Any]) -> int:
    """The `weight` of a tuple of them. The usual items are weighed without a further call."""
    total = TUPLE_BYTES
    for item in items:
        kind = type(item)
        if kind is str:
            total += TEXT_BYTES + len(item)
        elif kind in SCALARS:
            total += SCALAR_BYTES
        else:
            size = weight_of_items(item) if kind is tuple else weight(item)
            if size == MUTABLE:
                return MUTABLE
            total += size
    return total


def _remembered(question: Callable[[type], bool]) -> Callable[[type], bool]:
    """An answer is keyed by its type's id, and goes when the type does.

    A weak dictionary would be too slow to ask for each record.
    """
    answers: dict[int, bool] = {}

    @wraps(question)
    def ask(kind: type) -> bool:
        answer = answers.get(id(kind))
        if answer is None:
            answer = answers[id(kind)] = question(kind)
            weakref.finalize(kind, answers.pop, id(kind))
        return answer

    return ask


@_remembered
def is_record_type(kind: type) -> bool:
    """Whether it is a named tuple or a table's row, which is nothing but its fields."""
    if not issubclass(kind, tuple) or not hasattr(kind, "_make") or kind.__dictoffset__:
        return False
    return all(getattr(kind, name) is getattr(tuple, name) for name in ("__lt__", "__getitem__"))


class _Plain:
    pass


@_remembered
def is_plain_class(kind: type) -> bool:
    """Whether an instance is nothing but its `__dict__`, as that of most dataclasses is."""
    has_slots = kind.__basicsize__ != _Plain.__basicsize__ or not kind.__dictoffset__
    if has_slots or kind in copyreg.dispatch_table:
        return False
    return all(getattr(kind, name, None) is getattr(object, name, None) for name in PICKLE_HOOKS)


def thaw(item: object) -> object:
    if type(item) is Frozen:
        return load(item)
    return item.value if type(item) is Unpicklable else item


def load(data: bytes) -> object:
    """The value of a `Frozen`."""
    parts = pickle.loads(data)
    if data[-1] == FULL_STOP:
        return parts
    if data.endswith(ARRAY_MARK):
        return np.ndarray(*parts)
    token, state = parts
    instance: object = object.__new__(class_of(token))
    vars(instance).update(state)
    return instance


class Freezer(pickle.Pickler):
    """Serves one chunk. Its pickles can be thawed while its `tokens`, or its run, are alive."""

    def __init__(self) -> None:
        self.tokens: list[Token] = []
        self._tokens_by_class: dict[type, Token | None] = {}
        self._users_modules: dict[str, bool] = {}
        self._written: list[bytes] = []
        super().__init__(SimpleNamespace(write=self._written.append), pickle.HIGHEST_PROTOCOL)

    def seal(self, value: object) -> tuple[object, int]:
        """The value or, if that may change, a frozen copy; and its size."""
        size = MUTABLE if type(value) in CONTAINERS else weight(value)
        if size != MUTABLE:
            return value, size
        frozen = self.freeze(value)
        size = len(frozen) if type(frozen) is Frozen else sys.getsizeof(value)
        return frozen, TEXT_BYTES + size

    def freeze(self, value: object) -> Frozen | Unpicklable:
        if type(value) not in CONTAINERS and (parts := self._freeze_parts(value)):
            return parts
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

    def _freeze_parts(self, value: object) -> Frozen | None:
        """For an array of numbers, or an instance of a user's class with immutable attributes."""
        parts: tuple[object, ...]
        if type(value) is np.ndarray and value.dtype.kind in "biuf" and value.flags.c_contiguous:
            parts = value.shape, value.dtype.str, bytearray(value.data)
            return Frozen(pickle.dumps(parts, pickle.HIGHEST_PROTOCOL) + ARRAY_MARK)
        token = self._token_of(type(value)) if is_plain_class(type(value)) else None
        if token and ATOMS.issuperset(map(type, vars(value).values())):
            parts = token.name, vars(value)
            return Frozen(pickle.dumps(parts, pickle.HIGHEST_PROTOCOL) + INSTANCE_MARK)
        return None

    def reducer_override(self, value: object) -> Any:  # noqa: ANN401
        """Pickle asks this about every value that is not of a basic type, such as a list."""
        if isinstance(value, type):
            if issubclass(value, Row):
                return row_type, (value._fields,)
            token = self._token_of(value)
            return (_class_of, (token.name,)) if token else NotImplemented
        if type(value) is FunctionType:
            if not value.__module__.startswith("raymr.") and self._is_users(value.__module__):
                raise pickle.PicklingError  # `freeze` then pickles it by value
        elif type(value).__module__ in ("builtins", "itertools") and isinstance(value, Iterator):
            raise _IteratorError
        return NotImplemented

    def _token_of(self, cls: type) -> Token | None:
        """None for a class that any process can import."""
        if cls not in self._tokens_by_class:
            module = cls.__module__
            imported = getattr(sys.modules.get(module), cls.__qualname__, None)
            self._tokens_by_class[cls] = None
            if module != "builtins" and (imported is not cls or self._is_users(module)):
                token = self._tokens_by_class[cls] = token_for(cls)
                self.tokens.append(token)
        return self._tokens_by_class[cls]

    def _is_users(self, module: str) -> bool:
        if module not in self._users_modules:
            is_users = module not in sys.modules or pickling.is_users(sys.modules[module])
            self._users_modules[module] = is_users
        return self._users_modules[module]


def _freeze_by_value(value: object) -> Frozen | Unpicklable:
    try:
        return Frozen(pickle.dumps(_Call(pickling.loads, pickling.dumps(value))))
    except pickling.FAILURES as error:
        if inspect.iscoroutine(value):
            return Unpicklable(value, "nothing awaits it. Give the step an `async def` function")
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
