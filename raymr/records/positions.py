"""Steps that go by each row's position in the whole dataset, so that no setting changes them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.kernels.compiled import Array, Out, kernel, scramble
from raymr.records.chunk import batched, in_small_pieces, to_rows
from raymr.records.sorting import KEY


def _numbered(start: int, chunks: Iterable[Any]) -> Iterator[tuple[Array, Any]]:
    for chunk in filter(len, chunks):
        yield np.arange(start, start := start + len(chunk)), chunk


def indexed_rows(start: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (Batch(index=places, **batch.columns) for places, batch in _numbered(start, chunks))


def indexed_records(start: int, chunks: Iterable[Any]) -> Iterator[Any]:
    records = (record for chunk in in_small_pieces(chunks) for record in chunk.records())
    return batched(enumerate(records, start))


def sampled(fraction: float, seed: int, start: int, chunks: Iterable[Any]) -> Iterator[Any]:
    for places, chunk in _numbered(start, chunks):
        yield chunk.take(np.flatnonzero(_draws(seed, places) >> 10 < fraction * 2**53))


def with_draws(is_table: bool, seed: int, start: int, chunks: Iterable[Any]) -> Iterator[Batch]:
    for places, chunk in _numbered(start, chunks):
        yield to_rows(chunk, is_table).replace(**{KEY: _draws(seed, places)})


def _draws(seed: int, places: Array) -> Array:
    """A random number of 63 bits for each place."""
    (salt,) = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    draws = np.empty_like(places)
    _draw(salt, places, draws)
    return draws


@kernel
def _draw(salt: np.uint64, places: Array, draws: Out) -> None:
    for row in range(len(places)):
        draws[row] = scramble(scramble(np.uint64(places[row])) + salt) >> np.uint64(1)
