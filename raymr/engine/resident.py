"""Values that a process builds once for a run and closes afterwards: set-up, never data."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

_runs: dict[str, "Residents"] = {}
# An actor unpickles a run's first call before it knows of that run.
_kept_for_next_run: set[object] = set()


class Residents:
    """One run's, in this process. Runs may be nested, or in several threads."""

    def __init__(self) -> None:
        self.kept: set[object] = set()  # what the run's chunks refer to only by name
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

    def close(self) -> None:
        """All are closed, even if one fails. A traceback may still refer to this object."""
        try:
            self._closing.close()
        finally:
            self._values, self.kept = {}, set()


def residents_of(run: str) -> Residents:
    if run not in _runs:
        _runs.setdefault(run, Residents()).kept.update(_kept_for_next_run)
    return _runs[run]


def is_open(run: str) -> bool:
    return run in _runs


def any_open() -> bool:
    return bool(_runs)


def keep_for_all_runs(value: object) -> None:
    _kept_for_next_run.add(value)
    for residents in list(_runs.values()):
        residents.kept.add(value)


def close_residents(run: str) -> None:
    _kept_for_next_run.clear()
    if residents := _runs.pop(run, None):
        residents.close()
