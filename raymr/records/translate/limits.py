"""What breaks off work on columns, and the account of what a piece of the input has cost."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from raymr.engine.context import memory

SAMPLE_STEP = 16


class UnknownError(Exception):
    """What is in hand is left to Python. The message says why, as in "it calls open"."""


class TooLargeError(Exception):
    """The columns would outgrow the memory, so the records have to come in smaller pieces."""


@dataclass
class Effort:
    """`spared` counts the values that Python would have made, and `boxed` those that it made
    only because they were in columns. No `room` is given back, since anything may be held."""

    room: int
    spared: int = 0
    boxed: int = 0


_effort: ContextVar[Effort] = ContextVar("effort")
effort = _effort.get


@contextmanager
def new_effort() -> Iterator[Effort]:
    token = _effort.set(Effort(room=memory() // 4))
    try:
        yield effort()
    finally:
        _effort.reset(token)


def take_room(nbytes: int) -> None:
    """Call it before making anything that may be much larger than the records."""
    effort().room -= nbytes
    if effort().room < 0:
        raise TooLargeError


def take_room_for(objects: Sequence[object]) -> None:
    """Measuring each would cost as much as making it, so a sample stands for the rest."""
    take_room(SAMPLE_STEP * sum(map(sys.getsizeof, objects[::SAMPLE_STEP])))
