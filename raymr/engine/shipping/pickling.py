"""Pickling users' code by value, so that it runs elsewhere as the driver has it."""

import copyreg
import io
import marshal
import os
import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from functools import _lru_cache_wrapper, cached_property, lru_cache, partial
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from raymr.base.errors import UserCodeError
from raymr.engine.ray import cluster

# Besides the main script's own: the folders of configs that name a user's function.
script_folders: set[str] = set()

FAILURES = pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError

_arrived: "weakref.WeakSet[type]" = weakref.WeakSet()
_defined_here: "weakref.WeakSet[type]" = weakref.WeakSet()
_sent: "weakref.WeakSet[type]" = weakref.WeakSet()
_registering = threading.RLock()


def is_users(module: ModuleType | None) -> bool:
    """Whether it is the main script, or a module beside that, which other nodes may lack."""
    path, top = getattr(module, "__file__", None), getattr(module, "__name__", "").partition(".")[0]
    if top == "__main__" or not isinstance(path, str) or top == "raymr":
        return top == "__main__"
    return any(path.startswith((f"{own}{top}.py", f"{own}{top}{os.sep}")) for own in _folders())


def _folders() -> list[str]:
    script = getattr(sys.modules["__main__"], "__file__", None)
    folders = os.path.dirname(script or ""), *script_folders
    return [
        os.path.normpath(os.path.join(cluster.current_folder(), own)) + os.sep for own in folders
    ]


def dumps(
    value: Any, take_buffer: Callable[[Any], None] | None = None, anew: type | None = None
) -> bytes:
    """A module whose state cannot be pickled is imported instead.

    The class `anew` arrives as a new class, even in a process that has it already.
    """

    def pickled(buffers: list[Any]) -> bytes:
        file = io.BytesIO()
        pickler = _Pickler(file, buffer_callback=buffers.append if take_buffer else None)
        pickler.anew = anew
        pickler.dump(value)
        for buffer in buffers if take_buffer else ():
            take_buffer(buffer)  # type: ignore[misc]
        return file.getvalue()

    with suppress(*FAILURES), _users_modules_by_value():
        return pickled([])
    return pickled([])


def loads(data: Any, buffers: Sequence[Any] = (), updates_classes: bool = False) -> Any:
    """cloudpickle would give a class that is here already the methods and globals of its copy.

    That never happens to a class in the process that defined it, and elsewhere only if asked.
    """
    unpickler = _Unpickler(io.BytesIO(data), buffers=buffers)
    unpickler.updates_classes = updates_classes
    return unpickler.load()


def classes_sent() -> list[type]:
    """The classes of which other processes may hold a copy."""
    with _registering:
        return list(_sent)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    with _registering:
        folders, before = tuple(_folders()), cloudpickle.list_registry_pickle_by_value()
        modules = [
            module
            for name, module in list(sys.modules.items())
            if str(vars(module).get("__file__") if type(module) is ModuleType else "").startswith(
                folders
            )
            and name == module.__name__ not in (*before, "__main__")
            and is_users(module)
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


class _Pickler(cloudpickle.Pickler):
    anew: type | None = None

    def reducer_override(self, value: Any) -> Any:
        if type(value).__module__.startswith("ray."):  # only Ray's pickler keeps references alive
            return pickle.loads, (cluster.dumps(value),)
        if type(value) is CodeType:  # cloudpickle would drop its file name, which tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is cached_property:  # it holds a lock
            return cached_property, (value.func,), {"attrname": value.attrname}
        if type(value) is _lru_cache_wrapper and is_users(sys.modules.get(value.__module__)):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if not isinstance(value, type):
            return reduced
        if value not in _arrived:
            _defined_here.add(value)
        if reduced is NotImplemented or len(reduced) == 2:
            return reduced
        _sent.add(value)
        build, (*arguments, tracking_id, extra), *rest = reduced
        # Their metaclasses make the slots of enums and of typed named tuples.
        if "__slots__" in vars(value) and not (
            issubclass(value, Enum) or NamedTuple in arguments[2]
        ):
            arguments[3]["__slots__"] = value.__slots__  # type: ignore[attr-defined]
        return build, (*arguments, None if value is self.anew else tracking_id, extra), *rest


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


class _Unpickler(pickle.Unpickler):
    updates_classes = False

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_class_setstate":
            return found
        # A method would leak all that is loaded: Python 3.11 sees no cycle through the memo.
        return partial(_fill_class, found, self.updates_classes)


def _fill_class(fill: Callable[[type, Any], Any], updates: bool, cls: type, state: Any) -> None:
    if cls not in _defined_here and (updates or cls not in _arrived):
        _arrived.add(cls)
        fill(cls, state)


def _reduced_error(error: UserCodeError) -> tuple[Any, ...]:
    """Pickle itself would drop the cause."""
    with suppress(*FAILURES):
        return _with_cause, (error.args, dumps(error.__cause__))
    return UserCodeError, error.args


def _with_cause(arguments: tuple[str, ...], cause: bytes) -> UserCodeError:
    error = UserCodeError(*arguments)
    with suppress(Exception):  # such as a class whose __init__ does not take its own args
        error.__cause__ = loads(cause)
    return error


copyreg.pickle(UserCodeError, _reduced_error)
