"""The engine's contract: chunks, the tasks that make them, and the shards that refer to them."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

from raymr.engine.context import timed
from raymr.engine.settings import Settings
from raymr.kernels.compiled import Array

if TYPE_CHECKING:
    from raymr.engine.stores.store import Ref, Store


class Storable(Protocol):
    """Immutable rows of known size. That is all that a store asks of what a task yields."""

    @property
    def nbytes(self) -> int: ...

    def __len__(self) -> int: ...


class Sliceable(Storable, Protocol):
    """A shard can refer to some of its rows. A numpy array is one."""

    def __getitem__(self, rows: slice, /) -> Self: ...


class Chunk(Sliceable, Protocol):
    """Rows that can be regrouped, and so shuffled and sorted."""

    @property
    def schema(self) -> Hashable:
        """Chunks can be concatenated when this is equal."""

    def take(self, rows: Array, /) -> Self: ...

    @classmethod
    def concat(cls, chunks: Sequence[Self], /) -> Self: ...


C = TypeVar("C", bound=Chunk)
T = TypeVar("T")


class Labelled(NamedTuple):
    """A chunk, or None, with a small note that the driver reads without fetching anything."""

    label: object
    chunk: Any = None


@dataclass(frozen=True)
class Feed:
    """Chunks from outside the engine. The driver reads them for an actor that cannot."""

    read: Callable[[], Iterator[object]]

    def chunks(self) -> Iterator[object]:
        return timed("parse", self.read())


class Checksum(NamedTuple):
    """Of a chunk's plain values in any order, and of the whole of it in order."""

    plain: int
    whole: int


class Made(NamedTuple):
    """What the driver learns of a chunk."""

    rows: int
    nbytes: int
    label: object
    checksum: Checksum | None = None


Step = Callable[..., Iterable[Any]]
NodeId = str | None  # a machine of the cluster, not a node of a plan or a graph


@dataclass(frozen=True, eq=False)
class Quota:
    """At most so many of the tasks that share it run at once, and none runs twice at once."""

    tasks: int


@dataclass(eq=False)
class Task:
    """A repeatable function from inputs to chunks.

    `function` gets an iterable of chunks for each input, and yields chunks, bare or `Labelled`.
    `name` says in messages what the task reads. `size` estimates the bytes that it yields.
    """

    name: str
    function: Step
    inputs: Sequence["Sequence[Shard] | Feed"] = ()
    size: int = 0
    on_driver: bool = False
    node: NodeId = None  # where it should run, if not beside its input
    titles: tuple[str, ...] = ()  # of the plan's steps that it carries out
    quotas: tuple[Quota, ...] = ()
    is_counted: bool = False  # among the readers of its inputs
    # From its first run, which a repeat has to match.
    settings: Settings | None = None
    run: str = ""
    # Values, such as classes, that its chunks refer to only by name. A cache keeps them alive.
    kept: list[set[object]] = field(default_factory=list, repr=False)
    made: Sequence[Made] = field(default=(), repr=False)
    outputs: "list[Shard] | None" = field(default=None, repr=False)

    def then(self, step: Step, *inputs: "Sequence[Shard]") -> "Task":
        """This task with `step` fused onto its end. It gets this task's chunks, then `inputs`."""
        before = self.function
        steps = before.steps if isinstance(before, Fused) else ((before, len(self.inputs)),)
        fused = Fused((*steps, (step, len(inputs))))
        return self.with_function(fused, [*self.inputs, *inputs])

    def with_function(self, function: Step, inputs: Sequence["Sequence[Shard] | Feed"]) -> "Task":
        """A new task that takes this one's place."""
        return Task(
            self.name,
            function,
            inputs,
            self.size,
            self.on_driver,
            titles=self.titles,
            quotas=self.quotas,
        )

    @property
    def steps(self) -> int:
        return len(self.function.steps) if isinstance(self.function, Fused) else 1

    def reads(self) -> list["Shard"]:
        return [shard for part in self.inputs if not isinstance(part, Feed) for shard in part]


@dataclass(frozen=True)
class Fused:
    """Steps, each with the number of the task's inputs that it takes."""

    steps: tuple[tuple[Step, int], ...]

    def __call__(self, *inputs: Iterable[object]) -> Iterable[object]:
        rest = iter(inputs)
        chunks: list[Iterable[object]] = []
        for step, count in self.steps:
            chunks = [step(*chunks, *islice(rest, count))]
        return chunks[0]


@dataclass(eq=False, slots=True)
class Stored:
    """Where a chunk is now. Without a `ref` it is gone, and `task` can make it again.

    It is freed once no later stage is going to read it, and the running stages' tasks have done so.
    """

    task: Task
    rows: int
    unclaimed: int  # rows that a later stage will read. At first, that is each row once
    unread: int = 0  # rows that the tasks of the stages begun have yet to read
    ref: "Ref | None" = None
    store: "Store | None" = None
    node: NodeId = None  # where it should be read
    nbytes: int = 0
    holders: tuple[NodeId, ...] = ()  # the nodes that have a copy
    is_held: bool = False  # stages leave `unclaimed` as it is
    is_cached: bool = False  # it outlives its run

    def free_if_unwanted(self) -> None:
        if not (self.unclaimed or self.unread):
            self.ref = None


class Shard(NamedTuple):
    """A reference to rows `start` to `stop` of a chunk."""

    stored: Stored
    start: int
    stop: int
    nbytes: int
    label: Any = None

    @property
    def rows(self) -> int:
        return self.stop - self.start

    def part(self, start: int, stop: int) -> "Shard":
        nbytes = self.nbytes * (stop - start) // self.rows
        return Shard(self.stored, self.start + start, self.start + stop, nbytes)


Partitions = list[list[Shard]]


def size_of(shards: Iterable[Shard]) -> int:
    return sum(shard.nbytes for shard in shards)


def rows_of(shards: Iterable[Shard]) -> int:
    return sum(shard.rows for shard in shards)


def cut_rows(shards: Iterable[Shard], counts: Iterable[int]) -> Iterator[list[Shard]]:
    """The shards' rows in order, in runs of these lengths."""
    rest = list(shards)[::-1]
    for count in counts:
        run = []
        while count:
            shard = rest.pop()
            if shard.rows > count:
                rest.append(shard.part(count, shard.rows))
                shard = shard.part(0, count)
            run.append(shard)
            count -= shard.rows
        yield run


def cut_evenly(shards: Sequence[Shard], limit: float) -> list[list[Shard]]:
    """The shards' rows in order, in as few runs as keep within about `limit` bytes each."""
    rows = rows_of(shards)
    count = max(1, min(math.ceil(size_of(shards) / limit), rows))
    return list(
        cut_rows(shards, (rows * (n + 1) // count - rows * n // count for n in range(count)))
    )


def then(tasks: Iterable[Task], step: Step, *inputs: Sequence[Shard]) -> list[Task]:
    """The tasks, each with `step` fused onto its end. Nothing runs. Each gets all of `inputs`."""
    return [task.then(step, *inputs) for task in tasks]


def in_fewer(tasks: Sequence[Task], count: int) -> list[Task]:
    """At most `count` tasks, each of which yields the chunks of some of these, in order."""
    cuts = {len(tasks) * number // count for number in range(count + 1)}
    return [_chain_tasks(tasks[start:stop]) for start, stop in pairwise(sorted(cuts))]


def _chain_tasks(tasks: Sequence[Task]) -> Task:
    function = partial(_one_after_another, [(task.function, len(task.inputs)) for task in tasks])
    inputs = [part for task in tasks for part in task.inputs]
    size = sum(task.size for task in tasks)
    quotas = tuple({quota for task in tasks for quota in task.quotas})
    return Task(tasks[0].name, function, inputs, size, titles=tasks[0].titles, quotas=quotas)


def _one_after_another(
    steps: list[tuple[Step, int]], *inputs: Iterable[object]
) -> Iterator[object]:
    rest = iter(inputs)
    for step, count in steps:
        yield from step(*islice(rest, count))


def unchanged(chunks: Iterable[T]) -> Iterable[T]:
    return chunks


def reduce_tasks(partitions: Iterable[Sequence[Shard]], function: Step = unchanged) -> list[Task]:
    """A task for each partition that holds anything."""
    return [
        Task(f"partition {number}", function, [shards], size_of(shards))
        for number, shards in enumerate(partitions)
        if shards
    ]


def counting_tasks(partitions: Sequence[Sequence[Shard]], function: Step) -> list[Task]:
    """`reduce_tasks` whose function first gets the number of rows before its partition."""
    sizes = map(rows_of, filter(None, partitions))
    starts = zip(reduce_tasks(partitions), accumulate(sizes, initial=0), strict=False)
    return [task.then(partial(function, start)) for task, start in starts]
