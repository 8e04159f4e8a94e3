"""The map side of a shuffle: chunks in, shards out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from raymr.base.units import KB, MB
from raymr.engine.chunks import concat, handed_over, resized, runs
from raymr.engine.context import memory, timed
from raymr.engine.shuffle.partitioners import Partitioner, RangePartitioner, group_rows
from raymr.engine.task import Chunk, Labelled, NodeId, Task, then
from raymr.kernels.compiled import Array

# Rows are grouped by partition this much at a time, which keeps the work in the CPU's cache.
PIECE_BYTES = 2 * MB
MAX_PIECE_BYTES = 8 * MB
# Each partition's part of a piece costs Python calls, so pieces grow until parts are this large.
ENOUGH_PART_ROWS, ENOUGH_PART_BYTES = 1500, 40 * KB
MAX_BUFFER_BYTES = 64 * MB
# Enough rows to see repeats among a few million keys, few enough to cost little if there are none.
TRIAL_ROWS = 250_000
NO_SIZES = np.zeros(0, np.int64)


class Combiner(Protocol):
    """Merges rows with equal keys. That goes on while it leaves at most `worthwhile` of them."""

    worthwhile: float

    @property
    def nbytes(self) -> int: ...

    def add(self, chunk: Any) -> None: ...

    def result(self) -> list[Any]: ...


NewCombiner = Callable[[], Combiner]


class Route(NamedTuple):
    """Labels a chunk whose rows belong to consecutive partitions, cut at `offsets`."""

    first: int
    offsets: Array
    node: NodeId = None  # that owns them
    sizes: Array = NO_SIZES  # in bytes, of each partition's rows


class Partitioned(NamedTuple):
    """A chunk whose rows are in partition order."""

    chunk: Any
    offsets: Array


@dataclass(frozen=True)
class Mapper:
    """Neighbouring partitions share an object where their own would be under `object_bytes`.

    `owners` gives each node's first partition. No object holds those of two nodes.
    """

    partitioner: Partitioner
    object_bytes: int
    combiner: NewCombiner | None = None
    owners: Mapping[int, NodeId] = field(default_factory=dict)

    def __call__(self, chunks: Iterable[Any]) -> Iterator[Labelled]:
        if self.combiner:
            chunks = combined(chunks, self.combiner)
        return timed("shuffle", self._route(timed("kernel", chunks)))

    def after(self, tasks: Sequence[Task]) -> list[Task]:
        """Fuse this mapper onto the tasks. A partitioner that spreads ties gets their positions."""
        ranges = self.partitioner
        if not isinstance(ranges, RangePartitioner) or ranges.progress is None:
            return then(tasks, self)
        return [
            task.then(replace(self, partitioner=replace(ranges, progress=number / len(tasks))))
            for number, task in enumerate(tasks)
        ]

    def _route(self, chunks: Iterable[Any]) -> Iterator[Labelled]:
        limit = buffer_bytes(memory())
        pieces = map(self._group, self._pieces(filter(len, chunks), limit))
        for _, alike in groupby(pieces, lambda piece: piece.chunk.schema):
            for buffer in runs(alike, limit, lambda piece: piece.chunk.nbytes):
                yield from self.shards(buffer)
                buffer.clear()

    def _pieces(self, chunks: Iterator[Any], limit: int) -> Iterator[Any]:
        if (first := next(chunks, None)) is None:
            return chunks
        part = min(ENOUGH_PART_ROWS * first.nbytes // len(first), ENOUGH_PART_BYTES)
        size = min(max(PIECE_BYTES, self.partitioner.count * part), MAX_PIECE_BYTES, limit)
        return resized(chain(iter([first]), chunks), size)  # a spent iterator lets go of its list

    def _group(self, chunk: Chunk) -> Partitioned:
        count = self.partitioner.count
        numbers = self.partitioner(chunk) if count > 1 else np.zeros(len(chunk), np.int32)
        order, offsets = group_rows(numbers, count)
        # One row may be very large, and is in order without a copy.
        return Partitioned(chunk.take(order) if len(chunk) > 1 else chunk, offsets)

    def shards(self, buffer: list[Partitioned]) -> Iterator[Labelled]:
        offsets = np.sum([piece.offsets for piece in buffer], axis=0)
        cuts = [(chunk, own.tolist()) for chunk, own in buffer]
        for route in self.routes(offsets, sum(piece.chunk.nbytes for piece in buffer)):
            parts = (
                chunk[own[number] : own[number + 1]]
                for number in range(route.first, route.first + len(route.offsets) - 1)
                for chunk, own in cuts
                if own[number] < own[number + 1]
            )
            whole = concat(parts)
            sizes = [whole[a:b].nbytes if a < b else 0 for a, b in pairwise(route.offsets.tolist())]
            yield Labelled(route._replace(sizes=np.array(sizes)), whole)

    def routes(self, offsets: Array, nbytes: int) -> Iterator[Route]:
        """The objects for rows of this size, whose partitions start at `offsets`."""
        least = self.object_bytes * offsets[-1] / max(nbytes, 1)
        for start, end in pairwise([*(self.owners or [0]), len(offsets) - 1]):
            first = start
            for stop in range(start + 1, end + 1):
                rows, rest = offsets[stop] - offsets[first], offsets[end] - offsets[stop]
                if rows and (rest == 0 or min(rows, 2 * rest) >= least):
                    own = offsets[first : stop + 1] - offsets[first]
                    yield Route(first, own, self.owners.get(start))
                    first = stop

    def merged(self, routes: Sequence[Route], chunks: Iterable[Any]) -> Iterator[Labelled]:
        """The shards of several chunks that are grouped by partition already."""
        ends = self.partitioner.count + 1
        pieces = (
            Partitioned(
                chunk, np.pad(own.offsets, (own.first, ends - own.first - len(own.offsets)), "edge")
            )
            for own, chunk in zip(routes, chunks, strict=True)
        )
        for _, alike in groupby(pieces, lambda piece: getattr(piece.chunk, "schema", None)):
            yield from timed("shuffle", self.shards(list(alike)))


def buffer_bytes(memory: int) -> int:
    """How much a mapper collects before it makes shards."""
    return min(memory // 8, MAX_BUFFER_BYTES)


def combined(chunks: Iterable[Any], new_combiner: NewCombiner) -> Iterator[Any]:
    """Combine a trial, then as much as fits in memory at a time, while that shrinks the data.

    A trial that fails is thrown away, which spares the reducers merging it with plain rows.
    """
    chunks, limit = filter(len, chunks), memory() // 4
    trial: list[Any] | None = []
    while True:
        combiner, rows, size = new_combiner(), 0, 0
        for chunk in chunks:
            combiner.add(chunk)
            rows, size = rows + len(chunk), size + chunk.nbytes
            if trial is not None:
                trial.append(chunk)
            if combiner.nbytes >= limit or (trial and (rows >= TRIAL_ROWS or size >= limit)):
                break
        if not rows:
            return
        result = combiner.result()
        has_failed = rows >= TRIAL_ROWS and sum(map(len, result)) > combiner.worthwhile * rows
        if has_failed and trial:
            result = trial
        trial = None
        del combiner, chunk
        yield from handed_over(result)
        if has_failed:
            yield from chunks
