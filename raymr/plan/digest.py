"""A hash of a value that is equal in every process, and changes with any code that the value uses.

Users' functions, classes and modules count by what they hold, and installed ones by their release.
Line numbers and file names do not count, so editing one function leaves the others as they were.
"""

import dis
import hashlib
import importlib.util
import random
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any, TypeVar

import cloudpickle

ATOMS = {NoneType, bool, int, float, str, bytes, tuple}
LOCKS = type(threading.Lock()), type(threading.RLock())
# Python fills these in, some of them late.
INCIDENTAL = {
    *("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl", "__builtins__"),
    *("__spec__", "__loader__", "__file__", "__cached__", "__path__", "__warningregistry__"),
}


class DoubtError(Exception):
    """A value cannot be compared with one in another process. The argument says which."""


class Digester(cloudpickle.Pickler):
    """`stand_in(value)` gives what counts in a value's place, or None for the value itself."""

    def __init__(self, stand_in: Callable[[Any], Any]) -> None:
        self._hash, self._stand_in = hashlib.blake2b(digest_size=16), stand_in
        super().__init__(SimpleNamespace(write=self._hash.update))
        self.fast = True  # whether equal texts are one object depends on how a module was loaded
        self.classes: list[type] = []  # the user's own, as they are met
        self._seen: dict[int, tuple[int, Any]] = {}

    def digest(self, value: Any) -> str:
        try:
            self.dump(value)
        except DoubtError:
            raise
        except Exception as error:  # a user's `__reduce__`, or a module that is imported late
            raise DoubtError(f"a value that it uses cannot be compared ({error})") from None
        return self._hash.hexdigest()

    def persistent_id(self, value: Any) -> Any:
        if type(value) in ATOMS:
            return None
        if seen := self._seen.get(id(value)):
            return "again", seen[0]
        self._seen[id(value)] = len(self._seen), value
        if (own := self._stand_in(value)) is not None:
            return type(value).__qualname__, own
        return self._described(value)

    def _described(self, value: Any) -> Any:
        if type(value) in (set, frozenset):
            texts = all(type(item) is str for item in value)
            return "set", tuple(sorted(value if texts else map(self._apart, value)))
        if isinstance(value, ModuleType):
            return value.__name__, _release(value.__name__) or _members(value)
        if isinstance(value, type):
            if release := _release_holding(value):
                return value.__module__, value.__qualname__, release
            self.classes.append(value)
            return value.__qualname__, type(value), value.__bases__, _members(value)
        if type(value) is FunctionType:
            return _function(value)
        if type(value) is CodeType:
            shape = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount
            names = value.co_name, value.co_names, value.co_varnames, value.co_freevars
            return (
                value.co_code,
                value.co_consts,
                value.co_exceptiontable,
                value.co_flags,
                shape,
                names,
            )
        if isinstance(value, cached_property):
            return "cached", value.func
        if isinstance(value, LOCKS) or value is getattr(random, "_inst", LOCKS):
            return (type(value).__name__,)  # their state is different in every process
        if isinstance(value, TypeVar):
            return (repr(value),)
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            return value.py_func, getattr(value, "targetoptions", None)
        if hasattr(type(value), "cache_info"):  # it would be pickled by its name alone
            return "cached", value.__wrapped__
        return None

    def _apart(self, value: Any) -> str:
        """For the items of a set, whose order must not matter."""
        own = Digester(self._stand_in)
        own.classes = self.classes
        return own.digest(value)


def _members(holder: Any) -> tuple[Any, ...]:
    return tuple(sorted(own for own in vars(holder).items() if own[0] not in INCIDENTAL))


def _function(function: FunctionType) -> tuple[Any, ...]:
    if release := _release_holding(function):
        return function.__module__, function.__qualname__, release
    if hasattr(function, "registry") and hasattr(function, "dispatch"):  # singledispatch
        return tuple(function.registry.items())
    cells = tuple(map(_contents, function.__closure__ or ()))
    state = cells, function.__defaults__, function.__kwdefaults__, _members(function)
    scope = function.__globals__
    if release := _release(scope.get("__name__") or ""):
        return function.__code__.co_qualname, function.__code__.co_firstlineno, release, state
    return function.__code__, state, tuple(_used(function.__code__, scope))


def _contents(cell: Any) -> tuple[Any, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:  # its variable has no value yet
        return ()


def _used(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """The globals that the code reads, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for number, step in enumerate(steps):
        is_global = step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        path = (
            f"{steps[number - 1].argrepr.rpartition(' ')[2]}.{step.argval}"
            if step.opname == "LOAD_ATTR"
            else ""
        )
        if _finds_code(step, path, is_global and step.argval not in scope):
            raise DoubtError(f"{code.co_name} finds code by itself, with {path or step.argval}")
        if is_global and step.argval in scope:
            yield step.argval, scope[step.argval]
        elif path == "sys.argv":
            yield sys.argv
        elif step.opname == "IMPORT_NAME":
            level, members = steps[number - 2].argval, steps[number - 1].argval
            release = not level and _release(step.argval)
            with suppress(ModuleNotFoundError):  # the code may do without it
                yield release or __import__(step.argval, scope, None, members or (), level)
        elif isinstance(step.argval, CodeType):
            yield from _used(step.argval, scope)


def _finds_code(step: dis.Instruction, path: str, is_built_in: bool) -> bool:
    if is_built_in:
        return step.argval in ("__import__", "eval", "exec", "globals")
    is_name = step.opname.startswith(("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD"))
    return path == "sys.modules" or (is_name and step.argval in ("import_module", "__subclasses__"))


def _release_holding(definition: Any) -> str | None:
    """That of the installed module which has this function or class under its own name."""
    found: Any = sys.modules.get(module := definition.__module__ or "")
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    is_compiled = isinstance(definition, type) and not definition.__flags__ & (1 << 9)
    return _release(module) if found is definition or is_compiled else None


def _release(module: str) -> str | None:
    """What tells an installed module from its other releases. None for the user's own."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names and not _origin(top):
        return sys.version
    return (
        None if top in ("", "__main__") or not (origin := _origin(top)) else _installed(top, origin)
    )


def _origin(top: str) -> str | None:
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # it was made at run time
        return None
    if spec and spec.has_location:
        return spec.origin
    return next(iter(spec.submodule_search_locations or ()), None) if spec else None


@cache
def _installed(top: str, origin: str) -> str | None:
    path = Path(origin)
    if top == "raymr":
        files = sorted(path.parent.rglob("*.py"))
        return hashlib.blake2b(b"".join(map(Path.read_bytes, files))).hexdigest()
    for folder in path.parents:
        if folder.name in ("site-packages", "dist-packages"):
            releases = sorted(own.name for own in folder.glob(f"{top}*-info"))
            return " ".join(releases) or str(path.stat().st_mtime_ns)
    return sys.version if path.is_relative_to(sysconfig.get_path("stdlib")) else None
