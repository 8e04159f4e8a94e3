"""A pool of threads for calls that may hang. Python waits at exit for those of its own pool."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class CallThreads(Generic[T]):
    """It makes a thread for each of the first calls, which runs in its maker's context."""

    def __init__(self, count: int, function: Callable[[Any], T]) -> None:
        self._count = count
        self._function = function
        self._waiting = SimpleQueue[tuple[object, Future[T]] | None]()
        self._threads: list[threading.Thread] = []

    def submit(self, argument: object) -> Future[T]:
        call = Future[T]()
        self._waiting.put((argument, call))
        if len(self._threads) < self._count:
            in_context = contextvars.copy_context().run
            self._threads.append(
                threading.Thread(target=in_context, args=[self._work], daemon=True)
            )
            self._threads[-1].start()
        return call

    def close(self, wait: bool) -> None:
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads if wait else ():
            thread.join()

    def _work(self) -> None:
        for argument, call in iter(self._waiting.get, None):
            if call.set_running_or_notify_cancel():
                try:
                    call.set_result(self._function(argument))
                except BaseException as error:
                    call.set_exception(error)
