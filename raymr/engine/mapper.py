"""The map side of a shuffle: chunks in, shards out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from raymr.engine.context import memory, timed
from raymr.engine.partitioners import Partitioner, group_rows
from raymr.engine.settings import KB, MB
from raymr.engine.task import Labelled

# Ray keeps returns under 100 KB in the driver's heap instead of the object store.
MIN_SHARD_BYTES = 256 * KB
# A larger buffer falls out of the CPU's cache while it is partitioned.
MAX_BUFFER_BYTES = 32 * MB
# Enough rows to see repeats among a few million keys, few enough to cost little if there are none.
TRIAL_ROWS = 250_000
# Combining goes on while it leaves at most this share of the rows.
WORTH_COMBINING = 0.95


class Combiner(Protocol):
    """Merges rows with equal keys. `len` is the number of rows that it holds."""

    @property
    def nbytes(self) -> int: ...

    def __len__(self) -> int: ...

    def add(self, chunk: Any) -> None: ...

    def result(self) -> Any: ...


class Route(NamedTuple):
    """Labels a chunk whose rows belong to consecutive partitions, cut at `offsets`."""

    first: int
    offsets: list[int]


@dataclass(frozen=True)
class Mapper:
    partitioner: Partitioner
    combiner: Callable[[], Combiner] | None = None

    def __call__(self, chunks: Iterable[Any]) -> Iterator[Labelled]:
        if self.combiner:
            chunks = combined(iter(chunks), self.combiner)
        for chunk in timed("shuffle", gathered(timed("kernel", chunks))):
            yield from timed("shuffle", self.route(chunk))

    def route(self, chunk: Any) -> Iterator[Labelled]:
        """Group rows by partition. Neighbours share a shard where their own would be too small."""
        count = self.partitioner.count
        if count == 1:
            yield Labelled(Route(0, [0, len(chunk)]), chunk)
            return
        order, offsets = group_rows(self.partitioner(chunk), count)
        least_rows = max(1, MIN_SHARD_BYTES * len(chunk) // max(chunk.nbytes, 1))
        first = 0
        for stop in range(1, count + 1):
            rows, rest = offsets[stop] - offsets[first], len(chunk) - offsets[stop]
            if rows and (rest == 0 or min(rows, rest) >= least_rows):
                route = Route(first, (offsets[first : stop + 1] - offsets[first]).tolist())
                yield Labelled(route, chunk.take(order[offsets[first] : offsets[stop]]))
                first = stop


def combined(chunks: Iterator[Any], new_combiner: Callable[[], Combiner]) -> Iterator[Any]:
    """Combine as much as fits in memory at a time, until that stops shrinking the data."""
    combiner, rows, limit = new_combiner(), 0, memory() // 4
    for chunk in chunks:
        combiner.add(chunk)
        rows += len(chunk)
        futile = rows >= TRIAL_ROWS and len(combiner) > WORTH_COMBINING * rows
        if futile or combiner.nbytes >= limit:
            yield combiner.result()
            combiner, rows = new_combiner(), 0
        if futile:
            yield from chunks
    if rows:
        yield combiner.result()


def gathered(chunks: Iterable[Any], limit: int | None = None) -> Iterator[Any]:
    """The same rows, with small neighbours concatenated up to about `limit` bytes."""
    limit = limit or min(memory() // 16, MAX_BUFFER_BYTES)
    held: list[Any] = []
    size = 0
    for chunk in filter(len, chunks):
        if held and (size >= limit or chunk.schema != held[0].schema):
            merged, held, size = concat(held), [], 0
            yield merged
        held.append(chunk)
        size += chunk.nbytes
    if held:
        yield concat(held)


def concat(chunks: Iterable[Any]) -> Any:
    first, *rest = chunks
    return type(first).concat([first, *rest]) if rest else first
