"""What the user sees on stderr: messages, progress and the closing summary."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from raymr.engine.secrets import without_secrets
from raymr.engine.stats import Stats
from raymr.terminal import printable

# Quicker runs show no progress at all.
QUIET_SECONDS = 1.0
# Without a terminal, a stage that goes on gets a line this often.
LINE_SECONDS = 10.0


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(without_secrets(record.getMessage())), file=sys.stderr, flush=True)


@contextmanager
def messages() -> Iterator[None]:
    from raymr.plan.query import watcher

    log, handler = logging.getLogger("raymr"), Messages()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    progress = Bars() if sys.stderr.isatty() else PlainLines()
    token = watcher.set(progress.show)
    try:
        yield
    finally:
        watcher.reset(token)
        progress.clear()
        log.removeHandler(handler)


class PlainLines:
    def __init__(self) -> None:
        self.last = time.monotonic()
        self.shown: tuple[int, int] | None = None

    def show(self, stats: Stats) -> None:
        now, stage = time.monotonic(), stats.stages[-1]
        due = stage.done == stage.tasks or now - self.last > LINE_SECONDS
        if due and now - stats.started > QUIET_SECONDS and self.shown != (id(stage), stage.done):
            self.last, self.shown = now, (id(stage), stage.done)
            seconds = now - stats.started
            print(
                f"[{seconds:.1f} s] {stage.name}: {stage.done}/{stage.tasks} tasks", file=sys.stderr
            )

    def clear(self) -> None:
        pass


class Bars:
    """One bar, for the stage in hand. It gives way when results reach the same terminal."""

    def __init__(self) -> None:
        self.progress: Any = None

    def show(self, stats: Stats) -> None:
        stage = stats.stages[-1]
        if stage.done == stage.tasks or (stage.name == "print" and os.isatty(1)):
            self.clear()
        elif time.monotonic() - stats.started > QUIET_SECONDS:
            self.progress = self.progress or self._start()
            (bar,) = self.progress.task_ids
            self.progress.update(
                bar, description=stage.name, total=stage.tasks, completed=stage.done
            )

    def clear(self) -> None:
        if self.progress:
            self.progress.stop()
            self.progress = None

    def _start(self) -> Any:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        progress = Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        progress.add_task("")
        progress.start()
        return progress
