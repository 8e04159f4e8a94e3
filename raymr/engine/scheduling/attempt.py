"""One try at a task, as the driver and a runner see it, and the code that carries it out."""

import contextvars
import time
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

from raymr.engine.context import Context, Tally, running
from raymr.engine.settings import Settings
from raymr.engine.shipping.resident import residents_of, take_unclaimed
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.reducer import Load, Reducer, ShardRef
from raymr.engine.stores.store import Ref, Store
from raymr.engine.task import Checksum, Feed, Labelled, Made, NodeId, Step, Storable
from raymr.kernels.kernel_cache import switch_activity

# A mapper's or a reducer's `run`, with its input.
Work = Callable[[], Iterable[Any]]
TakeChecksum = Callable[[Any], Checksum | None]

DRIVER = "driver"  # in place of an actor's name


class Call(NamedTuple):
    """What an actor needs to know of a task."""

    name: str
    function: Step
    inputs: Sequence[list[ShardRef] | Feed]
    settings: Settings
    run: str
    checksum: TakeChecksum | None = None

    @property
    def is_map(self) -> bool:
        """Whether all its input comes from outside the engine.

        A task that reads shards runs as a reducer, even if it only maps them into the next shuffle.
        """
        return len(self.feeds) == len(self.inputs)

    @property
    def feeds(self) -> list[Feed]:
        return [part for part in self.inputs if isinstance(part, Feed)]

    @property
    def shards(self) -> list[ShardRef]:
        return [shard for part in self.inputs if not isinstance(part, Feed) for shard in part]


class Report(NamedTuple):
    made: list[Made]
    tally: Tally


@dataclass(eq=False)
class Attempt:
    """Running while it has no `outcome`. `refs` holds one reference for each chunk with rows."""

    actor: str
    node: NodeId = None
    started: float = field(default_factory=time.monotonic)
    outcome: Report | Exception | None = None
    refs: list[Ref] = field(default_factory=list)
    kept: set[object] = field(default_factory=set)  # what its report refers to only by name
    store: Store | None = None  # of its chunks, if that may not be the runner's

    def finish_as(self, done: "Attempt") -> None:
        self.outcome, self.refs, self.store = done.outcome, done.refs, done.store


class Runner(Protocol):
    """Runs one run's calls, and puts their chunks in its store."""

    @property
    def name(self) -> str: ...

    @property
    def store(self) -> Store: ...

    @property
    def shared_bytes(self) -> int:
        """How much data every actor can read without a copy."""

    @property
    def workers(self) -> int: ...

    @property
    def can_lose_nodes(self) -> bool: ...

    @property
    def works_in_background(self) -> bool:
        """Whether `start` returns before the call is done."""

    @property
    def nodes(self) -> Mapping[NodeId, int]:
        """Those that take part, with their numbers of actors."""

    def now(self) -> float:
        """The seconds on the clock by which its attempts start."""

    def want(self, actors: int) -> None:
        """Tell the runner how many calls could run now, so that it can add actors."""

    def free(self) -> list[tuple[NodeId, float]]:
        """For each actor without a call: its node, and for how many seconds it has had none."""

    @property
    def served(self) -> Container[NodeId]:
        """The nodes that have an actor, or may be about to get one."""

    def start(self, call: Call, node: NodeId) -> Attempt | None:
        """None if no actor is free there any more."""

    def wait(self, seconds: float) -> None:
        """Return when something has happened, or after `seconds`."""

    def cancel(self, attempt: Attempt) -> None: ...

    def protect_from_kill(self) -> None:
        """Do not kill this run's actors: they hold instances whose `close()` has to run."""

    def was_drained(self, node: NodeId) -> bool:
        """Whether the node was taken out of the cluster on purpose, as a spot machine is."""


def choose_work(call: Call, load: Load) -> Work:
    """The mapper or the reducer for a call that runs without an actor."""
    if call.is_map:
        return partial(Mapper.of(call.function).run, call.feeds)
    return partial(Reducer(call.function, load).run, call.inputs)


def execute(
    call: Call, work: Work, is_cancelled: Callable[[], bool] = bool
) -> Iterator[Storable | Report]:
    """Do the work in the call's `Context`. Yield its chunks, then its `Report`."""
    scope = contextvars.copy_context()
    residents = residents_of(call.run)
    residents.kept |= take_unclaimed()  # what was unpickled with the call
    context = Context(call.settings, call.name, residents, is_cancelled, call.run)
    steps = _chunks_and_report(call, work, context)
    residents.task_at_work = context
    try:
        while (item := scope.run(next, steps, None)) is not None:
            yield item
            del item  # or it would stay in memory while the next is made
    finally:
        residents.task_at_work = None
        context.end()
        scope.run(steps.close)


def _chunks_and_report(
    call: Call, work: Work, context: Context
) -> Generator[Storable | Report, None, None]:
    running.set(context)
    switch_activity.set(context.switch)
    made = []
    for item in work():
        context.stop_if_cancelled()
        label, chunk = item if isinstance(item, Labelled) else (None, item)
        if chunk is not None and len(chunk):
            checksum = call.checksum(chunk) if call.checksum else None
            made.append(Made(len(chunk), chunk.nbytes, label, checksum))
            previous = context.switch("shuffle")
            yield chunk
            context.switch(previous)
        elif label is not None:
            made.append(Made(0, 0, label))
        del item, chunk
    context.switch("")
    context.end()
    yield Report(made, context.tally)


def run_here(call: Call, store: Store, is_cancelled: Callable[[], bool] = bool) -> Attempt:
    """Carry out a call in the driver's own process."""
    attempt = Attempt(DRIVER, store=store)
    try:
        for item in execute(call, choose_work(call, store.get), is_cancelled):
            if isinstance(item, Report):
                attempt.outcome = item
            else:
                attempt.refs.append(store.put(item))
            del item
    except Exception as error:
        attempt.outcome = error
    return attempt
