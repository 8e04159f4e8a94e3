"""What a running task can reach: its settings, and the tally that it reports when it finishes."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol, Self, TypeVar, cast

from raymr.base.errors import CancelledError
from raymr.engine.settings import Settings
from raymr.engine.shipping.resident import Residents, keep_unclaimed

T = TypeVar("T")

MAX_HOT_KEYS = 10


class Finding(Protocol):
    """What tasks tell the driver of their data. Its class declares the fields, with defaults."""

    def add(self, other: Self) -> None: ...


F = TypeVar("F", bound=Finding)


@dataclass
class Tally:
    """What one attempt at a task reports, or the sum over those that finished."""

    counters: Counter[str] = field(default_factory=Counter)  # those that users see
    records_read: int = 0
    bytes_read: int = 0
    bytes_spilled: int = 0
    bytes_between_nodes: int = 0
    seconds: dict[str, float] = field(default_factory=dict)  # by activity
    hot_keys: list[tuple[str, int]] = field(default_factory=list)
    _findings: dict[tuple[type[Finding], Hashable], Finding] = field(default_factory=dict)

    def finding(self, kind: type[F], subject: Hashable = None) -> F:
        """To read or to add to. The `subject` tells apart several inputs or steps of one run."""
        if (kind, subject) not in self._findings:
            self._findings[kind, subject] = kind()
        return cast(F, self._findings[kind, subject])

    def findings(self, kind: type[F]) -> list[F]:
        """Those about any subject."""
        return [finding for finding in self._findings.values() if isinstance(finding, kind)]

    def add(self, other: "Tally") -> None:
        self.counters.update(other.counters)
        self.records_read += other.records_read
        self.bytes_read += other.bytes_read
        self.bytes_spilled += other.bytes_spilled
        self.bytes_between_nodes += other.bytes_between_nodes
        for (kind, subject), finding in other._findings.items():
            self.finding(kind, subject).add(finding)
        for activity, seconds in other.seconds.items():
            self.seconds[activity] = self.seconds.get(activity, 0) + seconds
        hot_keys = sorted(self.hot_keys + other.hot_keys, key=lambda hot: (-hot[1], hot[0]))
        self.hot_keys = hot_keys[:MAX_HOT_KEYS]


@dataclass
class Context:
    settings: Settings
    place: str  # the file or key in hand, for messages
    residents: Residents = field(default_factory=Residents)
    is_cancelled: Callable[[], bool] = bool
    run: str = ""
    tally: Tally = field(default_factory=Tally)
    is_over: bool = False
    source: str = ""  # names the input that the task reads, within its run
    span: range = range(0)  # what the task reads of the file in hand
    _counting: threading.Lock = field(default_factory=threading.Lock)
    _activity: str = "kernel"
    _since: float = field(default_factory=time.perf_counter)

    def stop_if_cancelled(self) -> None:
        if self.is_cancelled():
            raise CancelledError

    def count(self, name: str, amount: int) -> None:
        """Any thread may call this, also while the task ends."""
        with self._counting:
            if not self.is_over:
                self.tally.counters[name] += amount

    def end(self) -> None:
        with self._counting:
            self.is_over = True

    def switch(self, activity: str) -> str:
        """Book the time since the last switch, and return the activity that it went to."""
        now = time.perf_counter()
        previous = self._activity
        seconds = self.tally.seconds
        seconds[previous] = seconds.get(previous, 0) + now - self._since
        self._activity = activity
        self._since = now
        return previous


running: ContextVar[Context] = ContextVar("running")


def current() -> Context:
    return running.get()


def memory() -> int:
    return current().settings.memory_bytes


@contextmanager
def outside_a_run() -> Iterator[None]:
    """Lets the driver use a task's code on a sample. What that counts is dropped."""
    token = running.set(Context(Settings(), ""))
    try:
        yield
    finally:
        running.reset(token)


def keep_for_run(value: object) -> None:
    """Keep it alive as long as the run for which this thread works."""
    if context := running.get(None):
        context.residents.kept.add(value)
    else:
        keep_unclaimed(value)


@contextmanager
def doing(activity: str) -> Iterator[None]:
    context = current()
    previous = context.switch(activity)
    try:
        yield
    finally:
        context.switch(previous)


def timed(activity: str, items: Iterable[T]) -> Iterator[T]:
    """`items`, with the time that it takes to make them booked to `activity`."""
    iterator = iter(items)
    while True:
        current().stop_if_cancelled()
        with doing(activity):
            try:
                item = next(iterator)
            except StopIteration:
                return
        yield item
        del item  # or it would stay in memory while the next is made
