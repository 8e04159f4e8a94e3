"""Users' steps on each record."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import length_hint
from typing import Any, TypeVar

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.engine.chunks import growing
from raymr.engine.context import current, timed
from raymr.records.chunk import HasRecords, Records, column_values, in_small_pieces
from raymr.records.frozen import TEXT_BYTES
from raymr.records.pairs import Collect, Yields
from raymr.records.user_code import Shipped, show

T = TypeVar("T")
R = TypeVar("R")
C = TypeVar("C", bound=HasRecords)

# Gives a step's results, from the user's function and an iterator of records.
Verb = Callable[[Callable[..., Any], Iterator[object]], Iterable[object]]


def flat_map(function: Callable[[T], Iterable[R]], records: Iterator[T]) -> Iterable[R]:
    return chain.from_iterable(map(function, records))


def apply(function: Callable[[T], R], records: Iterator[T]) -> Iterable[R]:
    return (function(record) for record in records)  # `map` would take a StopIteration for its end


def key_by(function: Callable[[T], R], records: Iterator[T]) -> Iterable[tuple[R, T]]:
    return ((function(record), record) for record in records)


def with_one(function: Callable[[T], R], records: Iterator[T]) -> Iterable[tuple[R, int]]:
    return ((function(record), 1) for record in records)


def map_values(
    function: Callable[[object], R], records: Iterator[object]
) -> Iterable[tuple[object, R]]:
    for record in records:
        if not isinstance(record, tuple | list) or len(record) != 2:
            raise InputError(f"map_values takes (key, value) pairs, not {show(record)}.")
        yield record[0], function(record[1])


def map_records(verb: Verb, mapper: Shipped, chunks: Iterable[HasRecords]) -> Yields:
    """Nothing runs until the next step reads the `Yields`, and so chooses how they are collected.

    Before a shuffle by key, that is `batch_pairs`. Otherwise it is `batch_records`.
    """

    def run(collect: Collect[T]) -> Iterator[T]:
        def in_hand() -> str:
            """The iterator knows how far it has come, so the loop need not count."""
            record = records[-length_hint(unread) - 1]
            return f"on the record {show(record)} of {current().place}"

        function = mapper.generator() if verb is flat_map else mapper.start()
        # The first pieces are tiny, so that a limit costs few calls.
        for chunk in growing(in_small_pieces(chunks), 1):
            current().stop_if_cancelled()
            records = chunk.records()
            unread = iter(records)
            with mapper.blamed(in_hand):
                yield from timed(mapper.activity, collect(verb(function, unread)))
        if verb is flat_map:
            with mapper.blamed(lambda: "as it was flushed"):
                yield from collect(mapper.flush())
        else:
            mapper.flush_nothing()

    return Yields(run)


def as_strings(lines: Iterable[Batch]) -> Iterator[Records]:
    for piece in in_small_pieces(lines):
        yield Records(column_values(piece, "value"), piece.nbytes + TEXT_BYTES * len(piece))


def filter_records(of_lines: bool, test: Shipped, chunks: Iterable[C]) -> Iterator[C]:
    def records_of(chunk: C) -> Sequence[object]:
        if of_lines:
            assert isinstance(chunk, Batch)
            return column_values(chunk, "value")
        return chunk.records()

    for chunk, results in test.results(in_small_pieces(chunks), records_of):
        with test.blamed(lambda: "to give true or false"):
            wanted = list(map(bool, results))
        yield chunk.take(np.flatnonzero(wanted))
