"""The map side of a shuffle: read, map, combine, and partition.

Start at `Mapper.run`, which the actor calls. It yields chunks, which Ray puts into the object
store, and the driver keeps a `Shard` that refers to each.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from raymr.base.units import KB, MB
from raymr.engine.chunks import concat, handed_over, piece_size, resized, runs
from raymr.engine.context import memory, timed
from raymr.engine.shuffle.partitioners import NO_SHUFFLE, Partitioner, RangePartitioner, group_rows
from raymr.engine.task import C, Chunk, Feed, Labelled, NodeId, Sliceable, Step, Task, unchanged
from raymr.kernels.compiled import Array

# Rows are grouped by partition this much at a time, which keeps the work in the CPU's cache.
PIECE_BYTES = 2 * MB
MAX_PIECE_BYTES = 8 * MB
# Each partition's part of a piece costs Python calls, so pieces grow until parts are this large.
ENOUGH_PART_ROWS, ENOUGH_PART_BYTES = 1500, 40 * KB
MAX_BUFFER_BYTES = 64 * MB
# Enough rows to see repeats among a few million keys, few enough to cost little if there are none.
TRIAL_ROWS = 250_000
# A trial of wide rows ends at this size, or it would take a task's whole input.
TRIAL_BYTES = 16 * MB
NO_SIZES = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Mapper:
    """Turns a task's input into chunks for the object store, each labelled with its `Route`.

    Neighbouring partitions share an object where each alone would be under `object_bytes`.
    `owners` gives each node's first partition. No object holds the partitions of two nodes.
    """

    partitioner: Partitioner[Any] = NO_SHUFFLE
    object_bytes: int = 0
    combiner: "NewCombiner | None" = None
    owners: Mapping[int, NodeId] = field(default_factory=dict)
    function: Step = unchanged  # the map

    def run(self, feeds: Sequence[Feed]) -> Iterable[object]:
        inputs = [feed.chunks() for feed in feeds]
        chunks = self.function(*inputs)
        if self.partitioner is NO_SHUFFLE:
            return chunks
        return self.partition(self.combine(chunks))

    def __call__(self, *inputs: Iterable[object]) -> Iterator[Labelled]:
        """As a step, whose input is at hand. So a `Reducer` feeds the next shuffle directly."""
        return self.partition(self.combine(self.function(*inputs)))

    def combine(self, chunks: Iterable[C]) -> Iterable[C]:
        return combine_chunks(chunks, self.combiner) if self.combiner else chunks

    def partition(self, chunks: Iterable[Chunk]) -> Iterator[Labelled]:
        return timed("shuffle", self._partition(timed("kernel", chunks)))

    @staticmethod
    def of(function: Step) -> "Mapper":
        """The mapper that carries out a task's function. If no shuffle follows, it only maps."""
        return function if isinstance(function, Mapper) else Mapper(function=function)

    def after(self, tasks: Sequence[Task]) -> list[Task]:
        """The tasks, each with its function as the map of a copy of this mapper."""
        result = []
        for number, task in enumerate(tasks):
            partitioner = self.partitioner
            if isinstance(partitioner, RangePartitioner) and partitioner.progress is not None:
                partitioner = replace(partitioner, progress=number / len(tasks))
            mapper = replace(self, partitioner=partitioner, function=task.function)
            result.append(task.with_function(mapper, task.inputs))
        return result

    def _partition(self, chunks: Iterable[Chunk]) -> Iterator[Labelled]:
        limit = buffer_bytes(memory())
        pieces = map(self._group_rows, self._cut_into_pieces(filter(len, chunks), limit))
        for _, alike in groupby(pieces, _schema_of):
            for buffer in runs(alike, limit, lambda piece: piece.chunk.nbytes):
                yield from self.routed_chunks(buffer)
                buffer.clear()

    def _cut_into_pieces(self, chunks: Iterator[C], limit: int) -> Iterator[C]:
        first = next(chunks, None)
        if first is None:
            return chunks
        part = min(ENOUGH_PART_ROWS * first.nbytes // len(first), ENOUGH_PART_BYTES)
        usual = min(max(PIECE_BYTES, self.partitioner.count * part), MAX_PIECE_BYTES)
        size = min(piece_size(first, usual), limit)
        # `chain` would keep a list, and the chunk in it, to the end. A spent iterator drops it.
        return resized(chain(iter([first]), chunks), size)

    def _group_rows(self, chunk: Chunk) -> "Partitioned":
        count = self.partitioner.count
        numbers = self.partitioner(chunk) if count > 1 else np.zeros(len(chunk), np.int32)
        order, offsets = group_rows(numbers, count)
        # One row may be very large, and is in order without a copy.
        return Partitioned(chunk.take(order) if len(chunk) > 1 else chunk, offsets)

    def routed_chunks(self, buffer: list["Partitioned"]) -> Iterator[Labelled]:
        """The buffer's rows, as one chunk for each run of neighbouring partitions."""
        offsets = np.sum([piece.offsets for piece in buffer], axis=0)
        pieces = [(piece.chunk, piece.offsets.tolist()) for piece in buffer]
        for route in self.routes(offsets, sum(piece.chunk.nbytes for piece in buffer)):
            parts = (
                chunk[cuts[number] : cuts[number + 1]]
                for number in range(route.first, route.first + len(route.offsets) - 1)
                for chunk, cuts in pieces
                if cuts[number] < cuts[number + 1]
            )
            whole = concat(parts)
            sizes = [whole[a:b].nbytes if a < b else 0 for a, b in pairwise(route.offsets.tolist())]
            yield Labelled(route._replace(sizes=np.array(sizes)), whole)

    def routes(self, offsets: Array, nbytes: int) -> Iterator["Route"]:
        """The objects for rows of this size, whose partitions start at `offsets`."""
        least = self.object_bytes * offsets[-1] / max(nbytes, 1)
        for start, end in pairwise([*(self.owners or [0]), len(offsets) - 1]):
            first = start
            for stop in range(start + 1, end + 1):
                rows = offsets[stop] - offsets[first]
                rest = offsets[end] - offsets[stop]
                if rows and (rest == 0 or min(rows, 2 * rest) >= least):
                    cuts = offsets[first : stop + 1] - offsets[first]
                    yield Route(first, cuts, self.owners.get(start))
                    first = stop

    def merge_routed(
        self, routes: Sequence["Route"], chunks: Iterable[Sliceable]
    ) -> Iterator[Labelled]:
        """The shards of several chunks that are grouped by partition already."""
        pieces = (
            Partitioned(chunk, route.offsets_among(self.partitioner.count))
            for route, chunk in zip(routes, chunks, strict=True)
        )
        for _, alike in groupby(pieces, _schema_of):
            yield from timed("shuffle", self.routed_chunks(list(alike)))


# Gives the tasks with a step fused on that passes their output, or some of it, to the mapper.
Fuse = Callable[[Mapper, Sequence[Task]], list[Task]]


class Route(NamedTuple):
    """Labels a chunk whose rows belong to consecutive partitions, cut at `offsets`."""

    first: int
    offsets: Array
    node: NodeId = None  # that owns them
    sizes: Array = NO_SIZES  # in bytes, of each partition's rows

    def offsets_among(self, count: int) -> Array:
        """The offsets of all `count` partitions, of which the others are empty."""
        after = count + 1 - self.first - len(self.offsets)
        return np.pad(self.offsets, (self.first, after), "edge")


class Partitioned(NamedTuple):
    """A chunk whose rows are in partition order."""

    chunk: Sliceable
    offsets: Array


def _schema_of(piece: Partitioned) -> object:
    return getattr(piece.chunk, "schema", None)  # a numpy array has none


class Combiner(Protocol[C]):
    """Merges rows with equal keys. That goes on while it leaves at most `worthwhile` of them."""

    worthwhile: float

    @property
    def nbytes(self) -> int: ...

    def add(self, chunk: C) -> None: ...

    def result(self) -> list[C]: ...


NewCombiner = Callable[[], Combiner[Any]]


def buffer_bytes(memory: int) -> int:
    """How much a mapper collects before it makes shards."""
    return min(memory // 8, MAX_BUFFER_BYTES)


def is_trial_over(rows: int, size: int) -> bool:
    """Whether a combiner has seen enough input to be judged."""
    return rows >= TRIAL_ROWS or size >= min(TRIAL_BYTES, memory() // 4)


def combine_chunks(chunks: Iterable[C], new_combiner: NewCombiner) -> Iterator[C]:
    """Combine a trial, then as much as fits in memory at a time, while that shrinks the data.

    A trial that fails is thrown away, which spares the reducers merging it with plain rows.
    """
    chunks = filter(len, chunks)
    limit = memory() // 4
    trial: list[C] | None = []  # the first round's input
    while True:
        combiner = new_combiner()
        rows = size = 0
        for chunk in chunks:
            combiner.add(chunk)
            rows += len(chunk)
            size += chunk.nbytes
            if trial is not None:
                trial.append(chunk)
            if combiner.nbytes >= limit or (trial and is_trial_over(rows, size)):
                break
        if not rows:
            return
        result = combiner.result()
        has_shrunk = sum(map(len, result)) <= combiner.worthwhile * rows
        has_failed = is_trial_over(rows, size) and not has_shrunk
        if has_failed and trial:
            result = trial
        trial = None
        del combiner, chunk
        yield from handed_over(result)
        if has_failed:
            yield from chunks
