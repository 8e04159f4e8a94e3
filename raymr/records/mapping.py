"""Users' steps on each record."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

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


def run_steps(steps: Sequence[Step], chunks: Iterable[HasRecords]) -> Yields:
    """Nothing runs until the next step reads the `Yields`, and chooses how they are collected."""
    activity = activity_of(steps)

    def run(collect: Collect[T]) -> Iterator[T]:
        for step in steps:
            step.function.start()
        loop = compile_loop(steps, are_shared=isinstance(chunks, Yields))

        def collect_results(records: Iterable[object]) -> Iterator[T]:
            return timed(activity, collect(loop(records)))

        if isinstance(chunks, Yields):
            yield from chunks.run(collect_results)
        else:
            # The first pieces are tiny, so that a limit costs few calls.
            for piece in growing(in_small_pieces(chunks), 1):
                current().stop_if_cancelled()
                yield from collect_results(piece.records())
        yield from flush_steps(steps, collect)

    return Yields(run)


def flush_steps(steps: Sequence[Step], collect: Collect[T]) -> Iterator[T]:
    for number, (verb, function) in enumerate(steps):
        if verb is Verb.MAP and function.is_class:
            rest = compile_loop(steps[number + 1 :], are_shared=True)
            with function.blamed(lambda: "as it was flushed"):
                yield from collect(rest(function.flush()))
        else:
            function.flush_nothing()


def activity_of(steps: Sequence[Step]) -> str:
    return IN_FUNCTION + ", ".join(dict.fromkeys(step.function.name for step in steps))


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
