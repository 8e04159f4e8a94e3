"""Regrouping streams of chunks by size."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any, Protocol, TypeVar

import numpy as np

from raymr.base.units import KB, MB
from raymr.engine.context import memory, timed
from raymr.engine.task import C, Storable


class Gatherable(Storable, Protocol):
    """It needs a `concat` only if two chunks can have the same schema."""

    @property
    def schema(self) -> Hashable: ...


G = TypeVar("G", bound=Gatherable)
T = TypeVar("T")

COLUMN_PIECE_BYTES = 32 * KB


def runs(items: Iterable[T], limit: float, size: Callable[[T], float]) -> Iterator[list[T]]:
    """Consecutive items, in lists of about `limit` in size."""
    run: list[T] = []
    total: float = 0
    for item in items:
        item_size = size(item)
        if run and total + item_size / 2 > limit:
            yield run
            run, total = [], 0
        run.append(item)
        total += item_size
        del item
        if total > limit:  # it is full, so it need not wait in memory beside the next item
            yield run
            run, total = [], 0
    if run:
        yield run


def concat(chunks: Iterable[T]) -> T:
    """Of numpy arrays, or of any class that has a `concat`. A single chunk needs none."""
    first, *rest = chunks
    if not rest:
        return first
    kind: Any = type(first)
    join: Any = np.concatenate if issubclass(kind, np.ndarray) else kind.concat
    return join([first, *rest])


def gathered(chunks: Iterable[G], limit: int) -> Iterator[G]:
    """The same rows, with small neighbours concatenated up to about `limit` bytes."""
    for _, alike in groupby(filter(len, chunks), lambda chunk: chunk.schema):
        yield from map(concat, map(handed_over, runs(alike, limit, lambda chunk: chunk.nbytes)))


def memory_loads(chunks: Iterable[C]) -> tuple[bool, Iterator[C]]:
    """The rows in chunks that are as large as a task can sort, and whether one holds them all."""
    loads = gathered(chunks, memory() // 6)
    seen = list(islice(loads, 2))
    return len(seen) < 2, chain(handed_over(seen), loads)


def handed_over(chunks: list[T]) -> Iterator[T]:
    """Empties the list as it goes, so that each chunk is freed once its reader has moved on."""
    chunks.reverse()
    while chunks:
        yield chunks.pop()


def resized(chunks: Iterable[C], limit: int) -> Iterator[C]:
    """`gathered`, and with large chunks cut down too."""
    return (part for chunk in gathered(chunks, limit) for part in _cut(chunk, limit))


def _cut(chunk: C, limit: int) -> Iterator[C]:
    """Parts are cut again, since a few rows may hold most of the bytes."""
    step = max(1, len(chunk) * limit // max(chunk.nbytes, 1))
    if 2 * step > len(chunk):
        yield chunk
        return
    for start in range(0, len(chunk), step):
        yield from _cut(chunk[start : start + step], limit)


def growing(chunks: Iterable[C], rows: int) -> Iterator[C]:
    """The same rows, in chunks that start at `rows` and grow eightfold."""
    for chunk in chunks:
        while len(chunk) > rows:
            yield chunk[:rows]
            chunk = chunk[rows:]
            rows *= 8
        yield chunk


def head(chunks: Iterable[C], rows: int) -> Iterator[C]:
    """The first rows. No chunk after them is asked for."""
    if not rows:
        return
    for chunk in chunks:
        yield chunk if len(chunk) <= rows else chunk.take(np.arange(rows))
        rows -= len(chunk)
        if rows <= 0:
            return


def piece_size(chunk: Storable, usual: int) -> int:
    """A piece costs Python calls for each column, so a wide table gets larger ones."""
    columns = len(getattr(chunk, "columns", ()))
    return max(usual, min(columns * COLUMN_PIECE_BYTES, memory() // 16))


def stored_size() -> int:
    """How large a chunk should be that waits for a later stage."""
    return min(memory() // 16, 8 * MB)


def stored(chunks: Iterable[G]) -> Iterator[G]:
    """The same rows, in chunks that are worth an object each."""
    return timed("shuffle", gathered(timed("kernel", chunks), stored_size()))
