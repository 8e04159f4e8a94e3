"""An event loop in a thread of its own, so that it also works where the caller has one."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

# After Ctrl-C, a call may never end.
CLOSING_SECONDS = 2


class EventLoop:
    def __init__(self) -> None:
        started = Future[asyncio.AbstractEventLoop]()
        self._closed = Future[None]()

        async def serve() -> None:
            started.set_result(asyncio.get_running_loop())
            await asyncio.wrap_future(self._closed)

        self._thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
        self._thread.start()
        self._loop = started.result()

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def call(self, function: Callable[[], object]) -> Any:  # noqa: ANN401
        """The function's result, awaited if need be. It runs on the loop."""

        async def awaited() -> object:
            result = function()
            return await result if inspect.isawaitable(result) else result

        return self.submit(awaited()).result()

    def wait_for(self, pending: Awaitable[object]) -> object:
        return self.call(lambda: pending)

    def close(self) -> None:
        self._closed.set_result(None)
        self._thread.join(CLOSING_SECONDS)
