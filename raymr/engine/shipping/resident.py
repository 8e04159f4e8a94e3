"""Values that a process builds once for a run and closes afterwards: set-up, never data."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

from raymr.engine.process import this_process

if TYPE_CHECKING:
    from raymr.engine.context import Context

T = TypeVar("T")


class Residents:
    """All that one run has in this process. Runs may be nested, or in several threads."""

    def __init__(self) -> None:
        self.task_at_work: Context | None = None  # a process runs one of its tasks at a time
        self.kept: set[object] = set()  # what the run's chunks refer to only by name
        self._values: dict[str, Any] = {}
        self._closing = ExitStack()

    def get(self, key: str, build: Callable[[], T], close: Callable[[T], None] | None = None) -> T:
        if key not in self._values:
            self._values[key] = build()
            if close:
                self._closing.callback(close, self._values[key])
        return self._values[key]

    def __getitem__(self, key: str) -> Any:  # noqa: ANN401 (only the caller knows its type)
        return self._values[key]

    def close(self) -> None:
        """All are closed, even if one fails. A traceback may still refer to this object."""
        try:
            self._closing.close()
        finally:
            self._values = {}
            self.kept = set()


def residents_of(run: str) -> Residents:
    return this_process.runs.get(run) or this_process.runs.setdefault(run, Residents())


def keep_unclaimed(value: object) -> None:
    """For what is unpickled outside a task. Whoever fetched it takes it for its run."""
    vars(this_process.per_thread).setdefault("unclaimed", set()).add(value)


def take_unclaimed() -> set[object]:
    return vars(this_process.per_thread).pop("unclaimed", set())


def close_residents(run: str) -> None:
    take_unclaimed()
    if residents := this_process.runs.pop(run, None):
        residents.close()
