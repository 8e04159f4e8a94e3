"""Steps that go by each row's position in the whole dataset, so that no setting changes them."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from raymr.columns.batch import Batch
from raymr.engine.task import Chunk
from raymr.kernels.compiled import Array, Out, kernel, scramble
from raymr.records.chunk import HasRecords, Records, batch_records, each_record, to_rows
from raymr.records.sorting import KEY

C = TypeVar("C", bound=Chunk)


def _with_places(start: int, chunks: Iterable[C]) -> Iterator[tuple[Array, C]]:
    for chunk in filter(len, chunks):
        yield np.arange(start, start + len(chunk)), chunk
        start += len(chunk)


def index_rows(start: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (Batch(index=places, **batch.columns) for places, batch in _with_places(start, chunks))


def index_records(start: int, chunks: Iterable[HasRecords]) -> Iterator[Records]:
    return batch_records(enumerate(each_record(chunks), start))


def sample_rows(fraction: float, seed: int, start: int, chunks: Iterable[C]) -> Iterator[C]:
    for places, chunk in _with_places(start, chunks):
        draws = _draws(seed, places) >> 10  # a float holds the remaining 53 bits exactly
        yield chunk.take(np.flatnonzero(draws < fraction * 2**53))


def with_draws(
    is_table: bool, seed: int, start: int, chunks: Iterable[HasRecords]
) -> Iterator[Batch]:
    for places, chunk in _with_places(start, chunks):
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
