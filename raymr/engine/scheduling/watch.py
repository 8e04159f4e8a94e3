"""Looking on from another thread, while this one is inside a task."""

import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Self

# Often enough to keep actors busy, and seldom enough to cost the task nothing.
LOOK_SECONDS = 0.02
# Code that runs once in a process: importing, and compiling or loading kernels.
SET_UP_MODULES = ("importlib.", "numba.")


class Watch:
    """Inside its `with` block, calls `look` now and then with the seconds of work so far.

    The calls come from another thread, and none outlasts the block. The block raises their error.
    """

    def __init__(self, look: Callable[[float], None], clock: Callable[[], float]) -> None:
        self.seconds = 0.0  # without those of set-up
        self._look = look
        self._clock = clock
        self._counted_until = clock()
        self._error: Exception | None = None
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        watched = threading.get_ident(), sys._getframe(1)
        self._thread = threading.Thread(target=self._keep_looking, args=watched, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        self._count(is_work=True)
        if self._error and not failure:
            raise self._error

    def _keep_looking(self, thread: int, block: FrameType) -> None:
        try:
            while not self._ended.wait(LOOK_SECONDS):
                self._count(is_work=not _is_setting_up(thread, block))
                self._look(self.seconds)
        except Exception as error:
            self._error = error

    def _count(self, is_work: bool) -> None:
        now = self._clock()
        if is_work:
            self.seconds += now - self._counted_until
        self._counted_until = now


def _is_setting_up(thread: int, block: FrameType) -> bool:
    """The frames outside the block do not count, since a whole job may run as it is imported."""
    frame = sys._current_frames().get(thread)
    while frame and frame is not block:
        if str(frame.f_globals.get("__name__")).startswith(SET_UP_MODULES):
            return True
        frame = frame.f_back
    return False
