"""Users' steps on each record."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import length_hint
from typing import Any

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.engine.chunks import growing
from raymr.engine.context import current, timed
from raymr.records.chunk import Records, in_small_pieces
from raymr.records.frozen import TEXT_BYTES
from raymr.records.pairs import Collect, Yields
from raymr.records.user_code import Shipped, show

# Gives a step's results, from the user's function and an iterator of records.
Verb = Callable[[Any, Iterator[Any]], Iterable[Any]]


def flat_map(function: Any, records: Iterator[Any]) -> Iterable[Any]:
    return chain.from_iterable(map(function, records))


def apply(function: Any, records: Iterator[Any]) -> Iterable[Any]:
    return (function(record) for record in records)  # `map` would take a StopIteration for its end


def key_by(function: Any, records: Iterator[Any]) -> Iterable[Any]:
    return ((function(record), record) for record in records)


def with_one(function: Any, records: Iterator[Any]) -> Iterable[Any]:
    return ((function(record), 1) for record in records)


def map_values(function: Any, records: Iterator[Any]) -> Iterable[Any]:
    for record in records:
        if not isinstance(record, tuple | list) or len(record) != 2:
            raise InputError(f"map_values takes (key, value) pairs, not {show(record)}.")
        yield record[0], function(record[1])


def mapped(verb: Verb, mapper: Shipped, chunks: Iterable[Any]) -> Yields:
    def run(collect: Collect) -> Iterator[Any]:
        def in_hand() -> str:
            return f"on the record {show(records[-length_hint(rest) - 1])} of {current().place}"

        function = mapper.generator() if verb is flat_map else mapper.start()
        # The first pieces are tiny, so that a limit costs few calls.
        for chunk in growing(in_small_pieces(chunks), 1):
            current().stop_if_cancelled()
            rest = iter(records := chunk.records())
            with mapper.blamed(in_hand):
                yield from timed(mapper.activity, collect(verb(function, rest)))
        if verb is not flat_map:
            mapper.flush_nothing()
            return
        with mapper.blamed(lambda: "as it was flushed"):
            yield from collect(mapper.flush())

    return Yields(run)


def as_strings(lines: Iterable[Batch]) -> Iterator[Records]:
    for own in in_small_pieces(lines):
        yield Records(_strings(own), own.nbytes + TEXT_BYTES * len(own))


def kept(of_lines: bool, test: Shipped, chunks: Iterable[Any]) -> Iterator[Any]:
    records = _strings if of_lines else lambda chunk: chunk.records()
    for chunk, results in test.results(in_small_pieces(chunks), records):
        with test.blamed(lambda: "to give true or false"):
            wanted = list(map(bool, results))
        yield chunk.take(np.flatnonzero(wanted))


def _strings(lines: Batch) -> list[str]:
    return lines.value.tolist()
