"""What users' functions share with the driver: counters and broadcast values."""

import contextvars
import operator
import uuid
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from raymr.engine.context import current
from raymr.engine.shipping import pickling
from raymr.engine.shipping.resident import residents_of
from raymr.engine.shipping.snapshot import Snapshot
from raymr.engine.shipping.threads import task_of_this_thread
from raymr.engine.shuffle.coordinator import ShuffleCoordinator

T = TypeVar("T")


class Capture(NamedTuple):
    """A value is being pickled for this run, and has been found to need these broadcast values."""

    coordinator: ShuffleCoordinator
    needed: list[Snapshot]


# Pickle passes nothing to `Broadcast.__reduce__`. This is set only while `Captured` pickles.
_capture: ContextVar[Capture] = ContextVar("capture")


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
        self.value = value
        self._key = uuid.uuid4().hex

    def __reduce__(self) -> tuple[object, ...]:
        capture = _capture.get(None)
        if capture is None:
            return Broadcast, (self.value,)
        # In an empty context, a broadcast value inside this one is pickled plainly.
        take = partial(contextvars.Context().run, Snapshot, self.value, shared_arrays=True)
        snapshot = _snapshot_for_run(capture.coordinator, self._key, take)
        capture.needed.append(snapshot)
        return _resident_broadcast, (snapshot.key,)


def broadcast(value: T) -> Broadcast[T]:
    """Wrap a large value that functions read as `.value`, so that they all share one copy."""
    return Broadcast(value)


class Captured(Generic[T]):
    """A value, and the broadcast values that it refers to, as they are now."""

    def __init__(self, value: T, coordinator: ShuffleCoordinator, anew: type | None) -> None:
        self._needed: list[Snapshot] = []
        token = _capture.set(Capture(coordinator, self._needed))
        try:
            take = partial(Snapshot, value, anew=anew)
            self._snapshot = _snapshot_for_run(coordinator, uuid.uuid4().hex, take)
        finally:
            _capture.reset(token)

    def load(self) -> T:
        for snapshot in self._needed:
            current().residents.get(snapshot.key, partial(_load_broadcast, snapshot))
        return self._snapshot.load()


class Classes:
    """The classes that earlier records may have, as they are now.

    An actor keeps its copy of such a class, whose methods would go on seeing old globals.
    """

    def __init__(self, coordinator: ShuffleCoordinator) -> None:
        self._key = uuid.uuid4().hex
        self._classes: list[Captured[type]] = []
        if coordinator.settings.engine == "inline":
            return
        for cls in pickling.classes_sent():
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


def _snapshot_for_run(
    coordinator: ShuffleCoordinator, key: str, take: Callable[[], Snapshot]
) -> Snapshot:
    """It is taken once for each run, and outlasts that only if a cache may have to redo work."""

    def retire(snapshot: Snapshot) -> None:
        if coordinator.fills_cache:
            snapshot.retire(coordinator.settings)
        else:
            snapshot.discard()

    return residents_of(coordinator.run_key).get(key, take, retire)


def _load_broadcast(snapshot: Snapshot) -> Broadcast[object]:
    return Broadcast(snapshot.load())


def _resident_broadcast(key: str) -> Broadcast[object]:
    return current().residents[key]
