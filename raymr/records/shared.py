"""What users' functions share with the driver: counters and broadcast values."""

import operator
import uuid
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from raymr.engine import cluster
from raymr.engine.context import current
from raymr.engine.resident import resident

T = TypeVar("T")


@dataclass(frozen=True)
class Counter:
    name: str

    def add(self, n: int = 1) -> None:
        current().tally.counters[self.name] += operator.index(n)


def counter(name: str) -> Counter:
    """Its sum ends up in `stats.counters`. An attempt that fails or is repeated adds nothing."""
    return Counter(str(name))


class Broadcast(Generic[T]):
    """Travels as a reference. Each actor fetches `value` once."""

    def __init__(self, value: T) -> None:
        self.value, self._key = value, uuid.uuid4().hex

    def __reduce__(self) -> tuple[Any, ...]:
        if not cluster.connection():
            return Broadcast, (self.value,)
        return _fetched, (self._key, resident(self._key, lambda: cluster.put(self.value)))


def _fetched(key: str, ref: Any) -> Broadcast[Any]:
    return resident(key, lambda: Broadcast(cluster.get(ref)))


def broadcast(value: T) -> Broadcast[T]:
    """Wrap a large value that a function reads as `.value`, so it is not sent with every task."""
    return Broadcast(value)
