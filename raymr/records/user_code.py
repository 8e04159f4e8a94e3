"""Sending users' functions to their tasks, and calling them."""

import inspect
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from types import CodeType, GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from raymr.base.errors import InputError
from raymr.engine.context import current, doing
from raymr.engine.shipping import pickling
from raymr.engine.shipping.threads import follow_threads
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.records.blaming import blamed, show
from raymr.records.failures import FailedCalls, Guard, Tolerance
from raymr.records.shared import Captured, Classes, current_classes

if TYPE_CHECKING:
    from raymr.records.event_loop import EventLoop

T = TypeVar("T")

IN_FUNCTION = "function "
NO_RECORD = object()  # None may be a record


class Translation(NamedTuple):
    """The pickled syntax trees of a function and of those it calls, or what keeps it in Python."""

    sources: Mapping[CodeType, bytes] = {}
    obstacle: str = "its step has no form in columns"

    @property
    def succeeded(self) -> bool:
        return not self.obstacle


@dataclass
class HowCalled:
    """Of one function. If it was translated, records or keys are counted, in Python by reason."""

    name: str = ""
    obstacle: str = ""
    as_columns: int = 0
    in_python: Counter[str] = field(default_factory=Counter)

    def add(self, other: "HowCalled") -> None:
        self.as_columns += other.as_columns
        self.in_python.update(other.in_python)


@dataclass(frozen=True)
class UserFunction:
    """A function, or a class whose one instance on each actor is called in its place."""

    given: Callable[..., object]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    translation: Translation = field(default=Translation(), compare=False)
    tolerance: Tolerance | None = None
    concurrency: int = 0  # none, unless its step keeps calls in flight

    def __post_init__(self) -> None:
        if not callable(self.given):
            raise InputError(f"Expected a function or a class, not {show(self.given)}.")

    @property
    def name(self) -> str:
        inner = _unwrap_partial(self.given)
        return getattr(inner, "__name__", type(inner).__name__)

    @property
    def is_async(self) -> bool:
        inner = _unwrap_partial(self.given)
        calls = inner, inspect.getattr_static(inner, "__call__", None)
        return any(map(inspect.iscoroutinefunction, calls)) or any(
            map(inspect.isasyncgenfunction, calls)
        )

    @property
    def is_translated(self) -> bool:
        return self.translation.succeeded

    @property
    def label(self) -> str:
        return f"{self.name} as columns" if self.is_translated else self.name

    def shipped(self, coordinator: ShuffleCoordinator) -> "Shipped":
        """As it is now, with all that it refers to. Inline, what has no pickle runs as it is."""
        if self.is_async and not self.concurrency:
            raise InputError(
                f"{self.name} is an async def, which only map, apply and map_values take. "
                "Await its result in one of those, in a step before this one."
            )
        inner = _unwrap_partial(self.given)
        # A class without `__call__`, such as `int`, is a function like any other.
        cls = inner if inspect.isclass(inner) and "__call__" in dir(inner) else None
        if hasattr(cls, "close"):
            coordinator.scheduler.runner.protect_from_kill()
        load: Callable[[], Callable[..., object]]
        try:
            load = Captured(self.given, coordinator, anew=cls).load
        except pickling.FAILURES as error:
            if coordinator.settings.engine != "inline":
                raise InputError(
                    f"Your function {self.name} cannot be sent to the actors: {error}. "
                    "Open files, locks and connections in the __init__ of a class instead."
                ) from None
            load = partial(_itself, self.given)
        classes = current_classes(coordinator)
        key = uuid.uuid4().hex
        called = coordinator.stats.tally.finding(HowCalled, key)
        called.name = self.name
        if not self.is_translated:
            is_off = not coordinator.settings.translate
            called.obstacle = "translation is off" if is_off else self.translation.obstacle
        guard = None
        if self.tolerance:
            guard = Guard(self.name, key, self.key, self.tolerance)
            coordinator.stats.tally.finding(FailedCalls, key).guard = guard
        return Shipped(
            self.name,
            key,
            load,
            is_class=cls is not None,
            is_async=self.is_async,
            has_loop=bool(self.concurrency),
            classes=classes,
            translation=self.translation,
            guard=guard,
        )


def _unwrap_partial(function: object) -> object:
    return function.func if isinstance(function, partial) else function


def _itself(value: T) -> T:
    return value


@dataclass(frozen=True)
class Shipped:
    """A user's function in a task, which calls `start` first and runs through `flush` last."""

    name: str
    key: str
    load: Callable[[], Callable[..., object]]
    is_class: bool
    is_async: bool
    has_loop: bool
    classes: Classes
    translation: Translation
    guard: Guard | None

    def for_task(self, position: int) -> "Shipped":
        """Its failures are listed in the order of its tasks."""
        return replace(self, guard=replace(self.guard, position=position)) if self.guard else self

    @property
    def loop(self) -> "EventLoop":
        loop = self._instance().loop
        assert loop
        return loop

    @property
    def activity(self) -> str:
        """What its time is booked to. That includes taking the records that it gives."""
        return IN_FUNCTION + self.name

    def start(self) -> Callable[..., Any]:
        return self._instance().start()

    @property
    def value(self) -> Callable[..., Any]:
        """What `start` gave."""
        return self._instance().value

    def generator(self) -> Callable[..., Iterable[object]]:
        """`start`, with the function made sure to give an iterable of records."""
        function = self.start()
        if inspect.isgeneratorfunction(function) or inspect.isgeneratorfunction(function.__call__):  # type: ignore[operator]
            return function

        def checked(key: object, values: object) -> Iterable[object]:
            result = function(key, values)
            return result if type(result) is list else records_in(result, self.name)

        return checked

    def flush(self, is_single: Callable[[object], bool] = lambda _: False) -> Iterator[object]:
        """What a class has held back until the end of the task: several items, or a single one."""
        instance = self._instance()
        if self.is_class and hasattr(instance.value, "flush"):
            result = instance.call(instance.value.flush)
            if is_single(result):
                yield result
            else:
                yield from records_in(result, f"{self.name}.flush")
        instance.is_busy = False

    def flush_nothing(self) -> None:
        """`flush`, for a step that has no place for further records."""
        with self.blamed(lambda: "as it was flushed"):
            record = next(self.flush(), NO_RECORD)
            if record is not NO_RECORD:
                raise InputError(
                    f"{self.name}.flush gave {show(record)}, but this step takes one value for "
                    "each record. Only map and reduce take further records."
                )

    def results(
        self, chunks: Iterable[T], records_of: Callable[[T], Sequence[object]]
    ) -> Iterator[tuple[T, list[object]]]:
        """Each chunk, with the function's value for each of its records."""

        def in_hand() -> str:
            return f"on the record {show(records[len(results)])}"

        function = self.start()
        for chunk in chunks:
            current().stop_if_cancelled()
            records = records_of(chunk)
            results: list[object] = []
            with self.blamed(in_hand), doing(self.activity):
                for record in records:
                    results.append(function(record))
            yield chunk, results
        self.flush_nothing()

    def blamed(self, occasion: Callable[[], str]) -> AbstractContextManager[None]:
        return blamed(self.name, occasion)

    def _instance(self) -> "Instance":
        return current().residents.get(self.key, partial(Instance, self), Instance.end)


def records_in(result: object, name: str) -> Iterable[object]:
    """The records that the function of this name has returned."""
    if type(result) is GeneratorType:
        return result
    if result is None:
        return ()
    if isinstance(result, tuple | str | bytes | dict) or not isinstance(result, Iterable):
        raise InputError(
            f"{name} returned the bare {type(result).__name__} {show(result)}. "
            "Yield each record, or return a list of them."
        )
    return result


class Instance:
    """What a process calls during one run.

    If a task ends without `flush`, the object may be half way through its work, so it is replaced.
    """

    def __init__(self, function: Shipped) -> None:
        self._function = function
        self.is_busy = False
        follow_threads()
        with function.blamed(lambda: "as it was unpickled"):
            function.classes.update()
            self._given = function.load()
        self.value: Any = None if function.is_class else self._given
        self.loop: EventLoop | None = None
        if function.has_loop:
            from raymr.records import event_loop  # asyncio is slow to import

            self.loop = event_loop.EventLoop()

    def call(self, method: Callable[[], object]) -> Any:  # noqa: ANN401
        """An async class is built and closed on its loop, where it can open sessions."""
        return self.loop.call(method) if self.loop and self._function.is_async else method()

    def start(self) -> Callable[..., Any]:
        if self.is_busy:
            self.close()
        if self.value is None:
            with self._function.blamed(lambda: "as it was built"):
                self.value = self.call(self._given)
        self.is_busy = True
        return self.value

    def end(self) -> None:
        try:
            self.close()
        finally:
            if self.loop:
                self.loop.close()

    def close(self) -> None:
        value = self.value
        if not self._function.is_class or value is None:
            return
        self.value = None
        with self._function.blamed(lambda: "as it was closed"):
            result = self.call(getattr(value, "close", lambda: None))
            if not isinstance(result, Iterator | list):
                return
            record = next(iter(result), NO_RECORD)
            if record is not NO_RECORD:
                raise InputError(
                    f"{self._function.name}.close gave the record {show(record)}, after the run "
                    "was over. Yield records from flush(), which ends each task."
                )
