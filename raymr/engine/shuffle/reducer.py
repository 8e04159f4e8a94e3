"""The reduce side of a shuffle: fetch a partition's shards, merge them in order, and reduce."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from raymr.base.units import MB
from raymr.engine.context import doing
from raymr.engine.stores.store import Ref
from raymr.engine.task import Feed, Sliceable, Step
from raymr.kernels.compiled import Array

T = TypeVar("T")
S = TypeVar("S", bound=Sliceable)
Load = Callable[[Sequence[Ref]], list[Any]]

# One request for several small shards saves round trips. More at once would only pin memory.
FETCH_BYTES = 8 * MB


@dataclass(frozen=True)
class Reducer:
    """`load` gets chunks from the store. `function` reduces, and may end in the next `Mapper`."""

    function: Step
    load: Load

    def run(self, inputs: Sequence["Sequence[ShardRef] | Feed"]) -> Iterable[object]:
        """A join or a look-up has several inputs, and may read a `Feed` beside its shards."""
        merged = [part.chunks() if isinstance(part, Feed) else self.merge(part) for part in inputs]
        return self.function(*merged)

    def merge(self, shards: Sequence["ShardRef"]) -> "Fetched[object]":
        """All mappers' shards as one stream, in the order of their tasks, whichever ended first.

        Nothing is copied. The function brings equal keys together, by a hash table or a sort.
        """
        return Fetched(shards, self.fetch)

    def fetch(self, shards: Sequence["ShardRef"]) -> list[object]:
        """The rows of these shards, in one request."""
        with doing("shuffle"):
            chunks = self.load([shard.ref for shard in shards])
            return [shard.cut(chunk) for shard, chunk in zip(shards, chunks, strict=True)]


class ShardRef(NamedTuple):
    """A shard as an actor gets it, without its lineage."""

    ref: Ref
    start: int
    stop: int
    nbytes: int

    def cut(self, chunk: S) -> S:
        if self.stop - self.start == len(chunk):
            return chunk
        part = chunk[self.start : self.stop]
        # A slice would keep the whole of a chunk that was read from disk in memory.
        return part if self.ref.shares_memory else pickle.loads(pickle.dumps(part, -1))


@dataclass(frozen=True)
class Fetched(Generic[T]):
    """One input's chunks. They are fetched a few at a time, as often as they are asked for."""

    shards: Sequence[ShardRef]
    fetch: Callable[[Sequence[ShardRef]], list[T]]

    def __len__(self) -> int:
        return len(self.shards)

    @property
    def rows(self) -> int:
        return sum(shard.stop - shard.start for shard in self.shards)

    @property
    def nbytes(self) -> int:
        return sum(shard.nbytes for shard in self.shards)

    @property
    def starts(self) -> Array:
        """The number of rows before each chunk."""
        return np.cumsum([0] + [shard.stop - shard.start for shard in self.shards[:-1]])

    def __getitem__(self, number: int) -> T:
        return self.fetch([self.shards[number]])[0]

    def __iter__(self) -> Iterator[T]:
        wanted: list[ShardRef] = []
        size = 0
        for shard in self.shards:
            if wanted and (size + shard.nbytes > FETCH_BYTES or not shard.ref.shares_memory):
                yield from self.fetch(wanted)
                wanted, size = [], 0
            wanted.append(shard)
            size += shard.nbytes
        yield from self.fetch(wanted)
