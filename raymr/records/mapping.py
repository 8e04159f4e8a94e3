"""Users' steps on each record."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.engine.chunks import growing
from raymr.engine.context import current, timed
from raymr.records.chunk import HasRecords, Records, column_values, in_small_pieces
from raymr.records.loop import Step, Verb, compile_loop
from raymr.records.objects import Objects, Shape
from raymr.records.pairs import Collect, Yields
from raymr.records.user_code import IN_FUNCTION, Shipped

T = TypeVar("T")
C = TypeVar("C", bound=HasRecords)


def run_steps(steps: Sequence[Step], chunks: Iterable[HasRecords | list[object]]) -> Yields:
    """Nothing runs until the next step reads the `Yields`, and so chooses how they are collected.

    In place of a chunk it takes a list of records that nobody else holds.
    """
    activity = activity_of(steps)

    def run(collect: Collect[T]) -> Iterator[T]:
        for step in steps:
            step.function.start()
        loop = compile_loop(steps, are_shared=isinstance(chunks, Yields))

        def collect_results(records: Iterable[object]) -> Iterator[T]:
            results = collect(loop(records))
            return timed(activity, results) if steps else results

        if isinstance(chunks, Yields):
            yield from chunks.run(collect_results)
        else:
            for records in _lists_of(chunks):
                current().stop_if_cancelled()
                yield from collect_results(records)
        for number, (verb, function) in enumerate(steps):
            if verb is Verb.MAP and function.is_class:
                rest = compile_loop(steps[number + 1 :], are_shared=True)
                with function.blamed(lambda: "as it was flushed"):
                    yield from collect(rest(function.flush()))
            else:
                function.flush_nothing()

    return Yields(run)


def activity_of(steps: Sequence[Step]) -> str:
    return IN_FUNCTION + ", ".join(dict.fromkeys(step.function.name for step in steps))


def _lists_of(chunks: Iterable[Any]) -> Iterator[Sequence[object]]:
    """The first pieces are tiny, so that a limit costs few calls."""
    for kind, alike in groupby(chunks, type):
        if kind is list:
            yield from alike
        else:
            yield from (piece.records() for piece in growing(in_small_pieces(alike), 1))


def as_strings(lines: Iterable[Batch]) -> Iterator[Records]:
    for batch in lines:
        texts = batch.arrow("value")
        if texts.type != pa.large_string():
            texts = texts.cast(pa.large_string())
        yield Records.of_column(Objects(texts, Shape(str)))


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
