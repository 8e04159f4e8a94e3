"""Starting a private Ray in the background, while a run goes on in this process."""

import logging
import sys
import threading
from importlib import import_module
from typing import TYPE_CHECKING

from raymr.engine.process import this_process
from raymr.engine.ray import cluster
from raymr.engine.ray.link import RayLink
from raymr.engine.settings import Settings

if TYPE_CHECKING:
    from raymr.engine.ray.runner import RayRunner

log = logging.getLogger("raymr")

# After each system call, the starting thread waits this long for a task that is busy in Python.
# At Python's own 5 ms, importing Ray would take half a minute.
SWITCH_SECONDS = 2e-5
POLL_SECONDS = 0.02


class RayLaunch:
    """Serves one run, and has a `runner` once an actor is ready."""

    def __init__(self, link: RayLink, settings: Settings, run: str) -> None:
        self.runner: RayRunner | None = None
        self._link = link
        self._settings = settings
        self._run = run
        self._folder = cluster.current_folder()  # a task may be in another as Ray starts
        self._opened: RayRunner | None = None
        self._thread: threading.Thread | None = None
        self._is_wanted = not cluster.is_forked()

    def begin(self) -> None:
        if self._is_wanted and not self._thread:
            self._thread = threading.Thread(target=self._start, daemon=True)
            self._thread.start()

    def close(self) -> None:
        """A start that is under way has to end first, or its processes could be left behind."""
        self._is_wanted = False
        if self._thread:
            self._thread.join()
        if self._opened:
            self._opened.close()

    def _start(self) -> None:
        interval = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            self._open()
        except Exception as error:
            this_process.seconds_forgone = 0
            log.warning("Ray did not start, so the run stays in this process. %s", error)
        finally:
            if interval > SWITCH_SECONDS:  # or another run's launch has set it, and will undo that
                sys.setswitchinterval(interval)

    def _open(self) -> None:
        import_module("raymr.engine.ray.runner")
        if not self._is_wanted:
            return
        runner = self._opened = self._link.open(self._settings, self._run, self._folder)
        this_process.seconds_forgone = 0
        runner.want(runner.workers)
        while self._is_wanted and not runner.free():
            runner.wait(POLL_SECONDS)
        self.runner = runner
