"""The reduce side of a shuffle: a partition's shards in, chunks out."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from raymr.base.units import MB
from raymr.engine.context import doing
from raymr.engine.stores.store import Ref
from raymr.engine.task import Feed, Step
from raymr.kernels.compiled import Array

# One request for several small shards saves round trips. More at once would only pin memory.
FETCH_BYTES = 8 * MB


class Piece(NamedTuple):
    """A shard as an actor gets it, without its lineage."""

    ref: Ref
    start: int
    stop: int
    nbytes: int

    def cut(self, chunk: Any) -> Any:
        if self.stop - self.start == len(chunk):
            return chunk
        part = chunk[self.start : self.stop]
        # A slice would keep the whole of a chunk that was read from disk in memory.
        return part if self.ref.shares_memory else pickle.loads(pickle.dumps(part, -1))


@dataclass(frozen=True)
class Reducer:
    """Runs a function on the shards of its inputs, wherever they are stored."""

    load: Callable[[Sequence[Ref]], list[Any]]

    def __call__(self, function: Step, inputs: Sequence[Sequence[Piece] | Feed]) -> Iterable[Any]:
        """A join or a look-up may read a `Feed` beside its shards."""
        views = [own.chunks() if isinstance(own, Feed) else Fetched(own, self) for own in inputs]
        return function(*views)

    def fetch(self, pieces: Sequence[Piece]) -> list[Any]:
        with doing("shuffle"):
            chunks = self.load([piece.ref for piece in pieces])
            return [piece.cut(chunk) for piece, chunk in zip(pieces, chunks, strict=True)]


@dataclass(frozen=True)
class Fetched:
    """One input's chunks. They are fetched a few at a time, as often as they are asked for."""

    pieces: Sequence[Piece]
    reducer: Reducer

    def __len__(self) -> int:
        return len(self.pieces)

    @property
    def rows(self) -> int:
        return sum(piece.stop - piece.start for piece in self.pieces)

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self.pieces)

    @property
    def starts(self) -> Array:
        """The number of rows before each chunk."""
        return np.cumsum([0] + [piece.stop - piece.start for piece in self.pieces[:-1]])

    def __getitem__(self, number: int) -> Any:
        return self.reducer.fetch([self.pieces[number]])[0]

    def __iter__(self) -> Iterator[Any]:
        wanted: list[Piece] = []
        size = 0
        for piece in self.pieces:
            if wanted and (size + piece.nbytes > FETCH_BYTES or not piece.ref.shares_memory):
                yield from self.reducer.fetch(wanted)
                wanted, size = [], 0
            wanted.append(piece)
            size += piece.nbytes
        yield from self.reducer.fetch(wanted)
