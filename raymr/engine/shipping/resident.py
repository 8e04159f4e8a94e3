"""Values that a process builds once for a run and closes afterwards: set-up, never data."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

_runs: dict[str, "Residents"] = {}
_this_thread = threading.local()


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
    return _runs.get(run) or _runs.setdefault(run, Residents())


def is_open(run: str) -> bool:
    return run in _runs


def any_open() -> bool:
    return bool(_runs)


def keep_unclaimed(value: object) -> None:
    """For what is unpickled outside a task. Whoever fetched it takes it for its run."""
    vars(_this_thread).setdefault("unclaimed", set()).add(value)


def take_unclaimed() -> set[object]:
    return vars(_this_thread).pop("unclaimed", set())


def close_residents(run: str) -> None:
    take_unclaimed()
    if residents := _runs.pop(run, None):
        residents.close()
