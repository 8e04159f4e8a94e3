"""Calls that raise: an error, unless `max_errors` leaves room for them."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from raymr.base.errors import RaymrError, UserCodeError
from raymr.base.units import MB
from raymr.engine.context import Tally, current
from raymr.records.blaming import blame, show, users_traceback

COUNTER = "failed calls passed over"
LINE_START = b'{"step": "'


class Tolerance(NamedTuple):
    """How many calls of a step may fail, and the file that lists them."""

    most: float
    path: str | None


@dataclass
class Lines:
    """Tracebacks repeat, so that packed, the driver can hold millions."""

    packed: list[bytes] = field(default_factory=list)
    recent: bytearray = field(default_factory=bytearray)

    def append(self, line: bytes) -> None:
        self.recent += line
        if len(self.recent) > MB:
            self.pack()

    def pack(self) -> "Lines":
        self.packed.append(zlib.compress(self.recent, 1))
        self.recent = bytearray()
        return self


@dataclass
class FailedCalls:
    """Those of one step, by the positions of its tasks. The driver fills in which step that is."""

    guard: "Guard | None" = None
    count: int = 0
    firsts: dict[int, str] = field(default_factory=dict)
    lines: defaultdict[int, Lines] = field(default_factory=lambda: defaultdict(Lines))

    def add(self, other: "FailedCalls") -> None:
        self.count += other.count
        self.firsts |= other.firsts
        self.lines |= {position: lines.pack() for position, lines in other.lines.items()}

    @property
    def first(self) -> str:
        return self.firsts[min(self.firsts)]


@dataclass(frozen=True)
class Guard:
    """It stands by one task's calls. A plan may hold copies of a step, which share an `origin`."""

    name: str
    key: str
    origin: str
    tolerance: Tolerance
    position: int = 0

    def pass_over(self, kind: str, subject: object, error: Exception) -> None:
        """The call on this record or key has raised."""
        if isinstance(error, RaymrError | MemoryError):  # which say nothing about the record
            raise error
        context = current()
        failed = context.tally.finding(FailedCalls, self.key)
        failed.count += 1
        context.count(COUNTER, 1)
        is_first = self.position not in failed.firsts
        if is_first or failed.count > self.tolerance.most:
            occasion = f"on the {kind} {show(subject)} of {context.place}"
            if failed.count > self.tolerance.most:
                blame(self.name, f"{self.too_often}, the last time {occasion}", error)
            failed.firsts[self.position] = f"{occasion}:\n{users_traceback(error)}"
        if self.tolerance.path:
            failed.lines[self.position].append(self._line(subject, error))

    @property
    def too_often(self) -> str:
        return f"more often than max_errors={self.tolerance.most} allows"

    def _line(self, subject: object, error: Exception) -> bytes:
        fields = {
            "step": self.name,
            "record": _text_of(subject, repr),
            "error": type(error).__name__,
            "message": _text_of(error, str),
            "traceback": users_traceback(error),
        }
        return f"{json.dumps(fields)}\n".encode()


def _text_of(value: object, convert: Callable[[object], str]) -> str:
    try:
        return convert(value)
    except Exception:  # a broken record may well break its own `__repr__`
        return object.__repr__(value)


def check_failures(tally: Tally) -> None:
    """A task knows only its own."""
    for failed in tally.findings(FailedCalls):
        guard = failed.guard
        if guard and failed.count > guard.tolerance.most:
            raise UserCodeError(f"{guard.name} failed {guard.too_often}, first {failed.first}")


def failed_steps(tally: Tally) -> Iterator[tuple[Guard, FailedCalls]]:
    """Each step once, in the plan's order, even if it ran for several parts of the plan."""
    copies = defaultdict(list)
    for failed in tally.findings(FailedCalls):
        if failed.guard and failed.count:
            copies[failed.guard.origin].append(failed)
    for alike in copies.values():
        failed = max(alike, key=attrgetter("count"))
        assert failed.guard
        yield failed.guard, failed


def list_failures(path: str, tally: Tally) -> Iterator[bytes]:
    """The lines for the file at this path."""
    for guard, failed in failed_steps(tally):
        if guard.tolerance.path == path:
            for _, lines in sorted(failed.lines.items()):
                yield from map(zlib.decompress, lines.packed)
