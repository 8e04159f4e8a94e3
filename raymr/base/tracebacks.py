"""Tracebacks that show the user's frames, without raymr's in between."""

import os
from types import TracebackType

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def drop_our_frames(error: BaseException) -> None:
    """From the error, and from all those that Python prints with it."""
    waiting = [error]
    seen = set()
    while waiting:
        error = waiting.pop()
        if id(error) not in seen:
            seen.add(id(error))
            error.with_traceback(_users_frames(error.__traceback__))
            waiting += (each for each in (error.__cause__, error.__context__) if each is not None)
            waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else ()


def _users_frames(entry: TracebackType | None) -> TracebackType | None:
    kept = []
    while entry:
        filename = entry.tb_frame.f_code.co_filename
        if not filename.startswith(PACKAGE) and not filename.endswith("contextlib.py"):
            kept.append(entry)
        entry = entry.tb_next
    first = None
    for entry in reversed(kept):
        first = TracebackType(first, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return first
