"""Which task a thread works for. Python gives a new thread none of its starter's context."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, wraps
from typing import TypeVar

from raymr.engine.context import Context, running
from raymr.engine.process import this_process

T = TypeVar("T")


def task_of_this_thread() -> Context | None:
    """A thread may outlast the task that started it, and then works for the run's next one.

    One that outlasts its run, as a module's pool may, works for the only task that there is.
    """
    context = running.get(None)
    if context and not context.is_over:
        return context
    run = _run_of_this_thread()
    if run is None:
        return None
    runs = this_process.runs.copy()  # other threads may open and close runs meanwhile
    if run in runs:
        return runs[run].task_at_work
    tasks = list(filter(None, (residents.task_at_work for residents in runs.values())))
    return tasks[0] if len(tasks) == 1 else None


def _run_of_this_thread() -> str | None:
    if context := running.get(None):
        return context.run
    return this_process.run_of_thread.get(threading.current_thread())


@cache
def follow_threads() -> None:
    """From now on, a thread works for the run that started it, or that gave it work in a pool.

    Python has no hook for either, so this wraps the two methods. Outside tasks they do as before.
    """
    plain_start = threading.Thread.start
    plain_submit = ThreadPoolExecutor.submit

    @wraps(plain_start)
    def start(thread: threading.Thread) -> None:
        if run := _run_of_this_thread():
            this_process.run_of_thread[thread] = run
        plain_start(thread)

    @wraps(plain_submit)  # type: ignore[arg-type]
    def submit(
        pool: ThreadPoolExecutor, function: Callable[..., T], /, *args: object, **kwargs: object
    ) -> Future[T]:
        if run := _run_of_this_thread():
            return plain_submit(pool, _call_for, run, function, *args, **kwargs)
        return plain_submit(pool, function, *args, **kwargs)

    threading.Thread.start = start  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign,assignment]


def _call_for(run: str, function: Callable[..., T], /, *args: object, **kwargs: object) -> T:
    this_process.run_of_thread[threading.current_thread()] = run
    return function(*args, **kwargs)
