"""Several calls of a function at once, for one that waits: in threads, or on an event loop."""

import asyncio
import inspect
from collections import deque
from collections.abc import AsyncIterable, Generator, Iterable, Iterator
from concurrent import futures
from concurrent.futures import Future
from contextlib import closing
from itertools import chain, islice
from typing import Any, TypeVar

from raymr.engine.context import current, timed
from raymr.records.blaming import show
from raymr.records.call_threads import CallThreads
from raymr.records.chunk import HasRecords, each_record
from raymr.records.copies import Copier
from raymr.records.held import to_the_end
from raymr.records.loop import Step, Verb, require_pair
from raymr.records.mapping import flush_steps
from raymr.records.pairs import Collect, Yields
from raymr.records.user_code import records_in

T = TypeVar("T")
# What a call gave, or what it raised. An exit must not reach the event loop, which it would end.
Outcome = Iterable[object] | Exception | SystemExit

# A slow call holds back the results after it, up to so many for each call in flight.
WAITING_PER_CALL = 16
POLL_SECONDS = 0.25


def run_in_flight(step: Step, calls: int, chunks: Iterable[HasRecords]) -> Yields:
    def run(collect: Collect[T]) -> Iterator[T]:
        with closing(Flight(step, calls).results(each_record(chunks))) as results:
            count = 0  # the first chunks are tiny, so that a limit costs few calls
            for first in timed(step.function.activity, results):
                stretch = chain([first], islice(results, count))
                yield from timed(step.function.activity, collect(stretch))
                count = 2 * count + 1
        yield from flush_steps([step], collect)

    return Yields(run)


class Flight:
    """One task's calls."""

    def __init__(self, step: Step, calls: int) -> None:
        self._verb, self._function = step
        self._call = step.function.start()
        self._loop = step.function.loop
        self._window = WAITING_PER_CALL * calls
        self._threads = CallThreads(calls, self._in_a_thread)
        self._on_loop: set[asyncio.Task[Any]] = set()
        self._seats = asyncio.Semaphore(calls)

    def results(self, records: Iterable[object]) -> Generator[object, None, None]:
        """In the records' order."""
        waiting: deque[tuple[object, Future[Outcome]]] = deque()
        is_interrupted = False
        try:
            for record in records:
                waiting.append((record, self._submit(record)))
                while waiting and (len(waiting) == self._window or waiting[0][1].done()):
                    yield from self._result_of(*waiting[0])
                    waiting.popleft()
            while waiting:
                yield from self._result_of(*waiting[0])
                waiting.popleft()
        except KeyboardInterrupt:
            is_interrupted = True
            raise
        finally:
            for _, call in reversed(waiting):
                call.cancel()
            self._threads.close(wait=not is_interrupted)
            if self._function.is_async and not is_interrupted:
                self._loop.call(self._unwound)

    def _submit(self, record: Any) -> Future[Outcome]:  # noqa: ANN401
        given = record
        if self._verb is Verb.MAP_VALUES:
            require_pair(record)
            given = record[1]
        if self._function.is_async:
            return self._loop.submit(self._on_the_loop(given))
        return self._threads.submit(given)

    def _in_a_thread(self, given: object) -> Outcome:
        try:
            result = self._call(given)
            if inspect.isawaitable(result):  # as from `lambda url: fetch(url, token)`
                result = self._loop.wait_for(result)
            return self._records_in(result)
        except (Exception, SystemExit) as error:
            return error

    async def _on_the_loop(self, given: object) -> Outcome:
        task = asyncio.current_task()
        assert task
        self._on_loop.add(task)
        task.add_done_callback(self._on_loop.discard)
        async with self._seats:
            try:
                result = self._call(given)
                if isinstance(result, AsyncIterable):
                    copier = Copier()
                    return self._records_in([copier.copy(record)[0] async for record in result])
                return self._records_in(await result)
            except (Exception, SystemExit) as error:
                return error
            except asyncio.CancelledError as error:
                if task.cancelling():
                    raise
                return futures.CancelledError(*error.args).with_traceback(error.__traceback__)

    async def _unwound(self) -> None:
        """An instance must not be closed under the calls that were cancelled."""
        await asyncio.gather(*self._on_loop, return_exceptions=True)

    def _records_in(self, result: object) -> Iterable[object]:
        records = records_in(result, self._function.name) if self._verb is Verb.MAP else [result]
        return to_the_end(Copier(), records, holders=self._window)

    def _result_of(self, record: Any, call: Future[Outcome]) -> Iterable[object]:  # noqa: ANN401
        while not call.done():
            current().stop_if_cancelled()
            futures.wait([call], POLL_SECONDS)
        guard = self._function.guard
        with self._function.blamed(lambda: f"on the record {show(record)} of {current().place}"):
            outcome = call.result()
            if guard and isinstance(outcome, Exception):
                guard.pass_over("record", record, outcome)
                return ()
            if isinstance(outcome, BaseException):
                raise outcome
        if self._verb is Verb.MAP_VALUES:
            return [(record[0], value) for value in outcome]
        return outcome
