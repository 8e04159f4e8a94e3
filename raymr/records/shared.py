"""What users' functions share with the driver: counters and broadcast values."""

import contextvars
import operator
import uuid
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from raymr.engine.context import current
from raymr.engine.shipping import pickling
from raymr.engine.shipping.resident import residents_of
from raymr.engine.shipping.snapshot import Snapshot
from raymr.engine.shipping.threads import task_of_this_thread
from raymr.engine.shuffle.coordinator import ShuffleCoordinator

T = TypeVar("T")

_capturing: ContextVar[tuple[ShuffleCoordinator, list[Snapshot]]] = ContextVar("capturing")


@dataclass(frozen=True)
class Counter:
    """From `raymr.counter`."""

    name: str

    def add(self, n: int = 1) -> None:
        """Add a whole number."""
        if task := task_of_this_thread():
            task.count(self.name, operator.index(n))


def counter(name: str) -> Counter:
    """A named counter, whose total appears in `stats.counters`.

    An attempt that fails or is repeated adds nothing. Outside a job it counts nothing, so functions
    can be tested by calling them.
    """
    return Counter(str(name))


class Broadcast(Generic[T]):
    """Each actor fetches `value` once for each result, as it was when that was asked for."""

    def __init__(self, value: T) -> None:
        self.value, self._key = value, uuid.uuid4().hex

    def __reduce__(self) -> tuple[Any, ...]:
        if not (capturing := _capturing.get(None)):
            return Broadcast, (self.value,)
        coordinator, needed = capturing
        outside = contextvars.Context()  # a broadcast value inside this one is pickled plainly
        needed.append(
            outside.run(_snapshot, coordinator, self._key, self.value, shared_arrays=True)
        )
        return _loaded, (needed[-1].key,)


def broadcast(value: T) -> Broadcast[T]:
    """Wrap a large value that functions read as `.value`, so that they all share one copy."""
    return Broadcast(value)


class Captured:
    """A value, and the broadcast values that it refers to, as they are now."""

    def __init__(self, value: Any, coordinator: ShuffleCoordinator, anew: type | None) -> None:
        self._needed: list[Snapshot] = []
        token = _capturing.set((coordinator, self._needed))
        try:
            self._own = _snapshot(coordinator, uuid.uuid4().hex, value, anew=anew)
        finally:
            _capturing.reset(token)

    def load(self) -> Any:
        for snapshot in self._needed:
            current().residents.get(snapshot.key, partial(_broadcast_of, snapshot))
        return self._own.load()


class Classes:
    """The classes that earlier records may have, as they are now.

    An actor keeps its copy of such a class, whose methods would go on seeing old globals.
    """

    def __init__(self, coordinator: ShuffleCoordinator) -> None:
        self._key, self._classes = uuid.uuid4().hex, []
        for cls in pickling.classes_sent() if coordinator.stats.engine == "ray" else ():
            if "__call__" not in dir(cls):
                with suppress(*pickling.FAILURES):
                    self._classes.append(Captured(cls, coordinator, None))

    def update(self) -> None:
        current().residents.get(self._key, self._load)

    def _load(self) -> list[type]:
        """The run holds them, or a record that comes later would bring an older copy."""
        loaded = []
        for cls in self._classes:
            with suppress(ImportError):  # then no record here has that class
                loaded.append(cls.load())
        return loaded


def current_classes(coordinator: ShuffleCoordinator) -> Classes:
    return residents_of(coordinator.run_key).get("classes", partial(Classes, coordinator))


def _snapshot(coordinator: ShuffleCoordinator, key: str, value: Any, **options: Any) -> Snapshot:
    def retire(snapshot: Snapshot) -> None:
        if coordinator.fills_cache:
            snapshot.retire(coordinator.settings)
        else:
            snapshot.discard()

    return residents_of(coordinator.run_key).get(key, partial(Snapshot, value, **options), retire)


def _broadcast_of(snapshot: Snapshot) -> Broadcast[Any]:
    return Broadcast(snapshot.load())


def _loaded(key: str) -> Broadcast[Any]:
    return current().residents[key]
