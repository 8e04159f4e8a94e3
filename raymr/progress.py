"""Showing how far a run is: as a bar in a terminal or a notebook, or as lines in a log."""

import html
import os
import sys
import time
from contextvars import ContextVar
from typing import Any

from raymr.base.secrets import without_secrets
from raymr.engine.stats import Stage, Stats
from raymr.terminal import printable

# Quicker runs show no progress at all.
QUIET_SECONDS = 1.0
# How often a bar is drawn, and how often a stage that goes on gets a line in a log.
FRAME_SECONDS, LINE_SECONDS = 0.2, 10.0
BAR_WIDTH = 20


class Progress:
    """Shows nothing. A run calls `show` as it goes, and `clear` before anything else is printed."""

    def show(self, stats: Stats) -> None:
        pass

    def clear(self) -> None:
        pass


chosen_progress: ContextVar[type[Progress]] = ContextVar("chosen_progress")


def new_progress() -> Progress:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if kind := chosen_progress.get(None):
        return kind()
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
        now, stage = time.monotonic(), stats.stages[-1]
        pause = QUIET_SECONDS if stage.done == stage.tasks else LINE_SECONDS
        if now - self._last > pause and self._shown != (id(stage), stage.done):
            self._last, self._shown = now, (id(stage), stage.done)
            line = (
                f"[{now - stats.started:.1f} s] {_title(stage)}: {stage.done}/{stage.tasks} tasks"
            )
            print(line, file=sys.stderr)


class Bar(Progress):
    """One bar, for the stage in hand."""

    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS

    def show(self, stats: Stats) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due, stage = now + FRAME_SECONDS, stats.stages[-1]
            self.draw(
                stage, f"{stage.done}/{stage.tasks} {now - stats.started:.0f} s {_title(stage)}"
            )

    def draw(self, stage: Stage, text: str) -> None:
        raise NotImplementedError


class TerminalBar(Bar):
    is_drawn = False

    def draw(self, stage: Stage, text: str) -> None:
        if stage.action == "print" and os.isatty(1):  # the rows go to the same terminal
            self.clear()
            return
        bar = ("━" * (BAR_WIDTH * stage.done // max(stage.tasks, 1))).ljust(BAR_WIDTH, "·")
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(f"\x1b[K{f'{bar} {text}'[: width - 1]}", end="\r", file=sys.stderr, flush=True)
        self.is_drawn = True

    def clear(self) -> None:
        if self.is_drawn:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
            self.is_drawn = False


class NotebookBar(Bar):
    display: Any = None

    def draw(self, stage: Stage, text: str) -> None:
        bar = f'<progress value="{stage.done}" max="{stage.tasks}"></progress> {html.escape(text)}'
        if self.display:
            self.display.update({"text/html": bar}, raw=True)
        else:
            show = sys.modules["IPython"].display.display
            self.display = show({"text/html": bar}, raw=True, display_id=True)

    def clear(self) -> None:
        if self.display:
            self.display.update({"text/plain": ""}, raw=True)
