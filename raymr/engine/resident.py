"""Values that a process builds once for a run and closes afterwards: set-up, never data."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

_runs: dict[str, "Residents"] = {}


class Residents:
    """One run's, in this process. Runs may be nested, or in several threads."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._closing = ExitStack()

    def get(
        self, key: str, build: Callable[[], Any], close: Callable[[Any], None] | None = None
    ) -> Any:
        if key not in self._values:
            self._values[key] = build()
            if close:
                self._closing.callback(close, self._values[key])
        return self._values[key]

    def __getitem__(self, key: str) -> Any:
        return self._values[key]


def residents_of(run: str) -> Residents:
    return _runs.get(run) or _runs.setdefault(run, Residents())


def close_residents(run: str) -> None:
    """All are closed, even if one fails."""
    if residents := _runs.pop(run, None):
        residents._closing.close()
