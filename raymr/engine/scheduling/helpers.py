"""Threads that take tasks beside the caller's own, until Ray has actors for them."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from raymr.base.errors import RunError
from raymr.engine.scheduling.attempt import DRIVER, Attempt, Call, run_here
from raymr.engine.stores.store import Store

# Kernels, Arrow and Polars release Python's lock, but the code between them takes turns at it.
MAX_HELPERS = 3


class Helper(NamedTuple):
    thread: threading.Thread
    cancelled: threading.Event


class Helpers:
    """Only one thread at a time calls its methods, and only those give an attempt its outcome."""

    def __init__(self, count: int, store: Store) -> None:
        self.count = min(count, MAX_HELPERS)
        self.busy: dict[Attempt, Helper] = {}
        self._store = store
        self._done = SimpleQueue[tuple[Attempt, Attempt]]()

    @property
    def free(self) -> int:
        return self.count - len(self.busy)

    def start(self, call: Call, attempt: Attempt) -> None:
        cancelled = threading.Event()

        def work() -> None:
            done = Attempt(DRIVER, outcome=RunError(f"The thread of {call.name} broke off."))
            try:
                done = run_here(call, self._store, cancelled.is_set)
            finally:
                self._done.put((attempt, done))

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self.busy[attempt] = Helper(thread, cancelled)

    def wait(self, seconds: float) -> None:
        with suppress(Empty):
            while True:
                attempt, done = self._done.get(timeout=seconds)
                if self.busy.pop(attempt, None):
                    attempt.finish_as(done)
                seconds = 0

    def cancel(self, attempt: Attempt) -> None:
        """A thread cannot be killed, so this waits until its task has noticed."""
        helper = self.busy.pop(attempt)
        helper.cancelled.set()
        helper.thread.join()
