"""Showing how far a run is: as a bar in a terminal or a notebook, or as lines in a log."""

import os
import sys
import time
from contextvars import ContextVar
from typing import TYPE_CHECKING

from raymr.base.secrets import without_secrets
from raymr.engine.stats import Stage, Stats
from raymr.terminal import printable

if TYPE_CHECKING:
    from IPython.display import DisplayHandle

# Quicker runs show no progress at all.
QUIET_SECONDS = 1.0
# A bar is drawn again this often.
FRAME_SECONDS = 0.2
# A stage that goes on gets a line in a log this often.
LINE_SECONDS = 10.0
# The title comes last, so that it is what a narrow terminal cuts off.
BAR_FORMAT = "{percentage:3.0f}%|{bar:20}| {n}/{total} [{elapsed}] {desc}"
ERASE_LINE = "\x1b[K"


class Progress:
    """Shows nothing. A run calls `show` as it goes, and `clear` before anything else is printed."""

    def show(self, stats: Stats) -> None:
        pass

    def clear(self) -> None:
        pass


chosen_progress: ContextVar[type[Progress]] = ContextVar("chosen_progress")


def new_progress() -> Progress:
    if kind := chosen_progress.get(None):
        return kind()
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if hasattr(shell, "kernel"):
        return NotebookBar()
    return TerminalBar() if sys.stderr and sys.stderr.isatty() else Progress()


def _title(stage: Stage) -> str:
    return printable(without_secrets(" ".join(stage.name.split())))


class Lines(Progress):
    def __init__(self) -> None:
        self._last = time.monotonic()
        self._shown: tuple[int, int] | None = None

    def show(self, stats: Stats) -> None:
        now = time.monotonic()
        stage = stats.stages[-1]
        pause = QUIET_SECONDS if stage.done == stage.tasks else LINE_SECONDS
        if now - self._last > pause and self._shown != (id(stage), stage.done):
            self._last = now
            self._shown = id(stage), stage.done
            line = (
                f"[{now - stats.started:.1f} s] {_title(stage)}: {stage.done}/{stage.tasks} tasks"
            )
            print(line, file=sys.stderr)


def _format_bar(stage: Stage, seconds: float, width: int | None = None) -> str:
    """tqdm lays the bar out, but no `tqdm` object is made.

    One would start a thread, fix the start method of the user's `multiprocessing`, and need
    ipywidgets in a notebook.
    """
    from tqdm import tqdm

    return tqdm.format_meter(
        stage.done, stage.tasks, seconds, width, _title(stage), bar_format=BAR_FORMAT
    )


class Bar(Progress):
    """One bar, for the stage in hand."""

    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS

    def show(self, stats: Stats) -> None:
        now = time.monotonic()
        if now >= self._due:
            self._due = now + FRAME_SECONDS
            self.draw(stats.stages[-1], now - stats.started)

    def draw(self, stage: Stage, seconds: float) -> None:
        raise NotImplementedError


class TerminalBar(Bar):
    """The cursor stays at the start of the bar, so that a message can be printed over it."""

    is_drawn = False

    def draw(self, stage: Stage, seconds: float) -> None:
        if stage.action == "print" and os.isatty(1):  # the rows go to the same terminal
            self.clear()
            return
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        bar = _format_bar(stage, seconds, width - 1)
        print(ERASE_LINE + bar, end="\r", file=sys.stderr, flush=True)
        self.is_drawn = True

    def clear(self) -> None:
        if self.is_drawn:
            print(ERASE_LINE, end="", file=sys.stderr, flush=True)
            self.is_drawn = False


class NotebookBar(Bar):
    handle: "DisplayHandle | None" = None

    def draw(self, stage: Stage, seconds: float) -> None:
        from IPython.display import display

        content = {"text/plain": _format_bar(stage, seconds)}
        if self.handle:
            self.handle.update(content, raw=True)
        else:
            self.handle = display(content, raw=True, display_id=True)

    def clear(self) -> None:
        if self.handle:
            self.handle.update({"text/plain": ""}, raw=True)
