"""Which task a thread works for. Python gives a new thread none of its starter's context."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, wraps
from typing import Any
from weakref import WeakKeyDictionary

from raymr.engine.context import Context, running
from raymr.engine.shipping.resident import is_open

# By run. A process carries out one task of a run at a time.
at_work: dict[str, Context] = {}
_run_of: WeakKeyDictionary[threading.Thread, str] = WeakKeyDictionary()


def task_of_this_thread() -> Context | None:
    """A thread may outlast the task that started it, and then works for the run's next one.

    One that outlasts its run, as a module's pool may, works for the only task that there is.
    """
    if (context := running.get(None)) and not context.is_over:
        return context
    if (run := _run_of_this_thread()) is None:
        return None
    tasks = at_work.copy()
    if run in tasks:
        return tasks[run]
    if not is_open(run) and len(tasks) == 1:
        return tasks.popitem()[1]
    return None


def _run_of_this_thread() -> str | None:
    if context := running.get(None):
        return context.run
    return _run_of.get(threading.current_thread())


@cache
def follow_threads() -> None:
    """From now on, a thread works for the run that started it, or that gave it work in a pool.

    Python has no hook for either, so this wraps the two methods. Outside tasks they do as before.
    """
    plain_start, plain_submit = threading.Thread.start, ThreadPoolExecutor.submit

    @wraps(plain_start)
    def start(thread: threading.Thread) -> None:
        if run := _run_of_this_thread():
            _run_of[thread] = run
        plain_start(thread)

    @wraps(plain_submit)  # type: ignore[arg-type]
    def submit(
        pool: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        if run := _run_of_this_thread():
            return plain_submit(pool, _call_for, run, function, *args, **kwargs)
        return plain_submit(pool, function, *args, **kwargs)

    threading.Thread.start = start  # type: ignore[method-assign,assignment]
    ThreadPoolExecutor.submit = submit  # type: ignore[method-assign,assignment]


def _call_for(run: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _run_of[threading.current_thread()] = run
    return function(*args, **kwargs)
