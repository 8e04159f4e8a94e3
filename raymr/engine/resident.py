"""Values that a process builds once for a run and closes afterwards: set-up, never data."""

from collections.abc import Callable
from typing import Any

_built: dict[str, Any] = {}


def resident(key: str, build: Callable[[], Any]) -> Any:
    if key not in _built:
        _built[key] = build()
    return _built[key]


def close_residents() -> None:
    while _built:
        _, value = _built.popitem()
        if hasattr(value, "close"):
            value.close()
