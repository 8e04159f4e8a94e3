"""Pickling users' code by value, so that it runs elsewhere as the driver has it."""

import copyreg
import io
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from functools import _lru_cache_wrapper, cached_property, lru_cache, partial
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from raymr.base.errors import UserCodeError
from raymr.engine.process import this_process
from raymr.engine.ray import cluster

if TYPE_CHECKING:
    from raymr.kernels.compiled import Array


FAILURES = pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError


def is_users(module: ModuleType | None) -> bool:
    """Whether it is the main script, or a module beside that, which other nodes may lack."""
    path = getattr(module, "__file__", None)
    top = getattr(module, "__name__", "").partition(".")[0]
    if top == "__main__":
        return True
    if top == "raymr" or not isinstance(path, str):
        return False
    return any(
        path.startswith((f"{folder}{top}.py", f"{folder}{top}{os.sep}"))
        for folder in _users_folders()
    )


def _users_folders() -> tuple[str, ...]:
    script = getattr(sys.modules["__main__"], "__file__", None)
    folders = os.path.dirname(script or ""), *this_process.script_folders
    here = cluster.current_folder()
    return tuple(os.path.normpath(os.path.join(here, folder)) + os.sep for folder in folders)


def dumps(
    value: object, take_buffer: cluster.TakeBuffer | None = None, anew: type | None = None
) -> bytes:
    """A module whose state cannot be pickled is imported instead.

    The class `anew` arrives as a new class, even in a process that has it already.
    """

    def try_to_pickle() -> bytes:
        file = io.BytesIO()
        buffers: list[pickle.PickleBuffer] = []  # handed on only if this attempt succeeds
        pickler = _Pickler(file, buffer_callback=buffers.append if take_buffer else None)
        pickler.anew = anew
        pickler.dump(value)
        if take_buffer:
            for buffer in buffers:
                take_buffer(buffer)
        return file.getvalue()

    with suppress(*FAILURES), _users_modules_by_value():
        return try_to_pickle()
    return try_to_pickle()


def loads(
    data: bytes | memoryview, buffers: Sequence["Array"] = (), updates_classes: bool = False
) -> Any:  # noqa: ANN401 (as pickle's)
    """cloudpickle would give a class that is here already the methods and globals of its copy.

    That never happens to a class in the process that defined it, and elsewhere only if asked.
    """
    unpickler = _Unpickler(io.BytesIO(data), buffers=buffers)
    unpickler.updates_classes = updates_classes
    return unpickler.load()


def classes_sent() -> list[type]:
    """The classes of which other processes may hold a copy."""
    with this_process.pickling_lock:
        return list(this_process.classes.sent)


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    with this_process.pickling_lock:
        folders = _users_folders()
        skipped = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
        modules = [
            module
            for name, module in list(sys.modules.items())
            # A subclass of module may be lazy, and would load as soon as it is looked at.
            if type(module) is ModuleType
            and str(vars(module).get("__file__")).startswith(folders)
            and name == module.__name__
            and name not in skipped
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

    def reducer_override(self, value: Any) -> Any:  # noqa: ANN401 (as pickle's)
        if type(value).__module__.startswith("ray."):  # only Ray's pickler keeps references alive
            return pickle.loads, (cluster.dumps(value),)
        if type(value) is CodeType:  # cloudpickle would drop its file name, which tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is cached_property:  # it holds a lock
            return cached_property, (value.func,), {"attrname": value.attrname}
        if type(value) is _lru_cache_wrapper and is_users(sys.modules.get(value.__module__)):
            return _with_new_cache, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if not isinstance(value, type):
            return reduced
        classes = this_process.classes
        if value not in classes.arrived:
            classes.defined_here.add(value)
        if reduced is NotImplemented or len(reduced) == 2:  # it goes by name
            return reduced
        classes.sent.add(value)
        build, (*arguments, tracking_id, extra), *rest = reduced
        # Their metaclasses make the slots of enums and of typed named tuples.
        if "__slots__" in vars(value) and not issubclass(value, Enum):
            _, _, bases, namespace = arguments
            if NamedTuple not in bases:
                namespace["__slots__"] = vars(value)["__slots__"]
        return build, (*arguments, None if value is self.anew else tracking_id, extra), *rest


def _with_new_cache(function: Callable[..., object], options: dict[str, Any]) -> object:
    return lru_cache(**options)(function)


class _Unpickler(pickle.Unpickler):
    updates_classes = False

    def find_class(self, module: str, name: str) -> object:
        found = super().find_class(module, name)
        if name != "_class_setstate":
            return found
        # A method would leak all that is loaded: Python 3.11 sees no cycle through the memo.
        return partial(_fill_class, found, self.updates_classes)


def _fill_class(
    fill: Callable[[type, object], object], updates: bool, cls: type, state: object
) -> None:
    classes = this_process.classes
    if cls not in classes.defined_here and (updates or cls not in classes.arrived):
        classes.arrived.add(cls)
        fill(cls, state)


def _reduce_error(error: UserCodeError) -> tuple[Callable[..., UserCodeError], tuple[object, ...]]:
    """Pickle itself would drop the cause."""
    with suppress(*FAILURES):
        return _with_cause, (error.args, dumps(error.__cause__))
    return UserCodeError, error.args


def _with_cause(arguments: tuple[str, ...], cause: bytes) -> UserCodeError:
    error = UserCodeError(*arguments)
    with suppress(Exception):  # such as a class whose __init__ does not take its own args
        error.__cause__ = loads(cause)
    return error


copyreg.pickle(UserCodeError, _reduce_error)
