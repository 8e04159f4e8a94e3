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
from types import CellType, CodeType, FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import cloudpickle

ATOMS = {NoneType, bool, int, float, str, bytes, tuple}
LOCKS = type(threading.Lock()), type(threading.RLock())
# Python adds these attributes by itself, some only on first use, so they must not count.
INCIDENTAL = {
    *("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl", "__builtins__"),
    *("__spec__", "__loader__", "__file__", "__cached__", "__path__", "__warningregistry__"),
}

# Python sets this flag on every class that is made at run time, and not on compiled ones.
HEAP_TYPE = 1 << 9


class Fingerprint(NamedTuple):
    """A plan's digest, with those of the user's `classes` that its rows may hold."""

    digest: str
    classes: tuple[type, ...]


class DoubtError(Exception):
    """A value cannot be compared with one in another process. The argument says which."""


class Digester(cloudpickle.Pickler):
    """`stand_in(value)` gives what counts in a value's place, or None for the value itself."""

    def __init__(self, stand_in: Callable[[object], object]) -> None:
        self._hash = hashlib.blake2b(digest_size=16)
        self._stand_in = stand_in
        super().__init__(SimpleNamespace(write=self._hash.update))
        # Pickle's memo would record whether equal texts are one object, which varies by process.
        self.fast = True
        self.classes: list[type] = []  # the user's own, as they are met
        self._seen: dict[int, tuple[int, object]] = {}

    def digest(self, value: object) -> str:
        try:
            self.dump(value)
        except DoubtError:
            raise
        except Exception as error:  # a user's `__reduce__`, or a module that is imported late
            raise DoubtError(f"a value that it uses cannot be compared ({error})") from None
        return self._hash.hexdigest()

    def persistent_id(self, value: object) -> object:
        if type(value) in ATOMS:
            return None
        if seen := self._seen.get(id(value)):
            return "again", seen[0]
        self._seen[id(value)] = len(self._seen), value
        stand_in = self._stand_in(value)
        if stand_in is not None:
            return type(value).__qualname__, stand_in
        return self._describe(value)

    def _describe(self, value: object) -> object:
        """What counts of a value whose pickle would be unstable, or None if the pickle will do."""
        if type(value) is set or type(value) is frozenset:
            are_texts = all(type(item) is str for item in value)
            return "set", tuple(sorted(value if are_texts else map(self._digest_item, value)))
        if isinstance(value, ModuleType):
            return value.__name__, _release(value.__name__) or _members(value)
        if isinstance(value, type):
            return self._describe_class(value)
        if type(value) is FunctionType:
            return _describe_function(value)
        if type(value) is CodeType:
            return _describe_code(value)
        if isinstance(value, LOCKS) or value is getattr(random, "_inst", LOCKS):
            return (type(value).__name__,)  # their state is different in every process
        if isinstance(value, TypeVar):
            return (repr(value),)
        return _describe_wrapper(value)

    def _describe_class(self, cls: type) -> tuple[object, ...]:
        if release := _release_holding(cls):
            return cls.__module__, cls.__qualname__, release
        self.classes.append(cls)
        return cls.__qualname__, type(cls), cls.__bases__, _members(cls)

    def _digest_item(self, item: object) -> str:
        """Each item of a set gets a digest of its own, so that their order does not matter."""
        digester = Digester(self._stand_in)
        digester.classes = self.classes
        return digester.digest(item)


def _members(holder: object) -> tuple[object, ...]:
    members = vars(holder).items()
    return tuple(sorted((name, value) for name, value in members if name not in INCIDENTAL))


def _describe_code(code: CodeType) -> tuple[object, ...]:
    shape = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_code, code.co_consts, code.co_exceptiontable, code.co_flags, shape, names


def _describe_wrapper(value: Any) -> tuple[object, ...] | None:  # noqa: ANN401
    """A cached or compiled function counts by the function inside, which its pickle may omit."""
    if isinstance(value, cached_property):
        return "cached", value.func
    if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
        return value.py_func, getattr(value, "targetoptions", None)
    if hasattr(type(value), "cache_info"):
        return "cached", value.__wrapped__
    return None


def _describe_function(function: FunctionType) -> tuple[object, ...]:
    if release := _release_holding(function):
        return function.__module__, function.__qualname__, release
    if hasattr(function, "registry") and hasattr(function, "dispatch"):  # singledispatch
        return tuple(function.registry.items())
    cells = tuple(map(_cell_contents, function.__closure__ or ()))
    state = cells, function.__defaults__, function.__kwdefaults__, _members(function)
    scope = function.__globals__
    if release := _release(scope.get("__name__") or ""):
        return function.__code__.co_qualname, function.__code__.co_firstlineno, release, state
    return function.__code__, state, tuple(_globals_and_imports(function.__code__, scope))


def _cell_contents(cell: CellType) -> tuple[object, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:  # its variable has no value yet
        return ()


def _globals_and_imports(code: CodeType, scope: dict[str, object]) -> Iterator[object]:
    """The globals that the code reads, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for number, step in enumerate(steps):
        is_global = step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        path = ""
        if step.opname == "LOAD_ATTR":
            owner = steps[number - 1].argrepr.rpartition(" ")[2]
            path = f"{owner}.{step.argval}"
        if _finds_code(step, path, is_global and step.argval not in scope):
            raise DoubtError(f"{code.co_name} finds code by itself, with {path or step.argval}")
        if is_global and step.argval in scope:
            yield step.argval, scope[step.argval]
        elif path == "sys.argv":
            yield sys.argv
        elif step.opname == "IMPORT_NAME":
            level = steps[number - 2].argval
            members = steps[number - 1].argval
            release = not level and _release(step.argval)
            with suppress(ModuleNotFoundError):  # the code may do without it
                yield release or __import__(step.argval, scope, None, members or (), level)
        elif isinstance(step.argval, CodeType):
            yield from _globals_and_imports(step.argval, scope)


def _finds_code(step: dis.Instruction, path: str, is_built_in: bool) -> bool:
    if is_built_in:
        return step.argval in ("__import__", "eval", "exec", "globals")
    is_name = step.opname.startswith(("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD"))
    return path == "sys.modules" or (is_name and step.argval in ("import_module", "__subclasses__"))


def _release_holding(definition: type | FunctionType) -> str | None:
    """The release of the installed module in which this definition is found by its name."""
    module = definition.__module__ or ""
    found: object = sys.modules.get(module)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    is_compiled = isinstance(definition, type) and not definition.__flags__ & HEAP_TYPE
    return _release(module) if found is definition or is_compiled else None


def _release(module: str) -> str | None:
    """What tells an installed module from its other releases. None for the user's own."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names and not _origin(top):
        return sys.version
    if top in ("", "__main__"):
        return None
    origin = _origin(top)
    return _installed_release(top, origin) if origin else None


def _origin(top: str) -> str | None:
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # it was made at run time
        return None
    if spec and spec.has_location:
        return spec.origin
    return next(iter(spec.submodule_search_locations or ()), None) if spec else None


@cache
def _installed_release(top: str, origin: str) -> str | None:
    path = Path(origin)
    if top == "raymr":
        files = sorted(path.parent.rglob("*.py"))
        return hashlib.blake2b(b"".join(map(Path.read_bytes, files))).hexdigest()
    for folder in path.parents:
        if folder.name in ("site-packages", "dist-packages"):
            releases = sorted(entry.name for entry in folder.glob(f"{top}*-info"))
            return " ".join(releases) or str(path.stat().st_mtime_ns)
    return sys.version if path.is_relative_to(sysconfig.get_path("stdlib")) else None
