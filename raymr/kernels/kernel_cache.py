"""Compiled kernels on disk, named by a hash of all that they were compiled from.

numba's own cache goes by a file's path and time. So it compiles again in each folder that a job is
unpacked to, and keeps stale code when a constant or a helper in another file changes.
"""

import hashlib
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext

COMPILING = "compiling"
# Raise it with any change to how `compiled.py` calls numba.
VERSION = 1

# Set in a task. It books the time from now on to an activity, and returns the one before.
switch_activity: ContextVar[Callable[[str], str]] = ContextVar("switch_activity")

log = logging.getLogger("raymr.kernels")


@cache
def announce() -> None:
    log.warning("Compiling kernels. That takes a few seconds, once on each machine.")


def folders() -> list[Path]:
    """A kernel is saved in each that can be written. The second outlasts a temporary home."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(named, "raymr")]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    both = Path(home, "raymr", "kernels"), Path(__file__).with_name("__pycache__")
    return list(filter(Path.is_absolute, both))


class KernelCache(NullCache):
    """One file for each signature. It is renamed into place, so processes may race to write it."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._activity = ""  # what the task did before it had to compile

    def load_overload(
        self, signature: Iterable[object], target: CPUContext
    ) -> CompileResult | None:
        for folder in folders():
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                saved = pickle.loads((folder / self._name(signature, target)).read_bytes())
                return CompileResult._rebuild(target, *saved)
        announce()
        if switch := switch_activity.get(None):
            self._activity = switch(COMPILING)
        return None

    def save_overload(self, signature: Iterable[object], result: Any) -> None:  # noqa: ANN401
        name = self._name(signature, result.target_context)
        data = serialize.dumps(result._reduce())
        for folder in folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                unfinished = folder / uuid.uuid4().hex
                unfinished.write_bytes(data)
                unfinished.replace(folder / name)
        if switch := switch_activity.get(None):
            switch(self._activity)

    def _name(self, signature: Iterable[object], target: CPUContext) -> str:
        machine = VERSION, sys.version, numba.__version__, target.codegen().magic_tuple()
        facts = self._source, tuple(signature), machine, config.BOUNDSCHECK  # type: ignore[attr-defined]
        digest = hashlib.blake2b(repr(facts).encode(), digest_size=16).hexdigest()
        return f"{self._function.__name__}-{digest}.kernel"

    @cached_property
    def _source(self) -> list[object]:
        return list(_source_of(self._function))


def _source_of(function: Callable[..., object]) -> Iterator[object]:
    """Its code, and the helpers, intrinsics and constants that it names."""
    yield function.__module__, function.__qualname__
    for code in _with_nested(function.__code__):
        yield code.co_code, code.co_names, [c for c in code.co_consts if type(c) is not CodeType]
        for value in map(function.__globals__.get, code.co_names):
            value = getattr(value, "__wrapped__", value)
            if isinstance(value, FunctionType):
                yield from _source_of(value)
            elif isinstance(value, np.ndarray):
                yield value.dtype, value.tolist()
            elif isinstance(value, int | float | bytes | str | tuple | type | np.generic):
                yield value


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)
