"""Steps on each record, as columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import itemgetter
from types import NoneType
from typing import TypeVar

import numpy as np

from raymr.base.units import MB
from raymr.columns import arrow
from raymr.engine.chunks import growing, resized
from raymr.engine.context import memory, timed
from raymr.kernels.compiled import Array
from raymr.records.chunk import HasRecords, Records, in_small_pieces
from raymr.records.loop import Step, Verb, compile_loop
from raymr.records.mapping import activity_of, as_strings
from raymr.records.pairs import Collect, Yields
from raymr.records.translate.chunks import value_of
from raymr.records.translate.evaluating import Call, unpack
from raymr.records.translate.frames import Frame
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.operating import as_lists, kinds_of, truth
from raymr.records.translate.pieces import Runner, Stretch
from raymr.records.translate.translation import compiled
from raymr.records.translate.values import (
    Bools,
    Constant,
    Lists,
    Piece,
    Tuples,
    Value,
)
from raymr.records.user_code import Shipped

T = TypeVar("T")
C = TypeVar("C", bound=HasRecords)

# An operation has a fixed cost of tens of microseconds. Beyond this size, that no longer shows.
PIECE_BYTES = 8 * MB
DICT_ITEMS: type = type({}.items())


def piece_bytes() -> int:
    return min(PIECE_BYTES, memory() // 64)


def in_pieces(chunks: Iterable[C]) -> Iterator[C]:
    return resized(chunks, piece_bytes())


def run_as_columns(steps: Sequence[Step], chunks: Iterable[HasRecords]) -> Yields:
    def run(collect: Collect[T]) -> Iterator[T]:
        translated = Translated(steps)

        def collect_results(chunks: Iterable[HasRecords]) -> Iterator[T]:
            # The first pieces are tiny, so that a limit costs few calls.
            for piece in growing(in_pieces(chunks), 1):
                collected = chain.from_iterable(map(collect, translated.results(piece)))
                yield from timed(activity_of(steps), collected)

        def collect_stretch(stretch: Iterable[object]) -> Iterator[T]:
            if isinstance(stretch, Records):
                return collect_results([stretch])
            return collect(translated.loop(stretch))

        yield from (
            chunks.run(collect_stretch) if isinstance(chunks, Yields) else collect_results(chunks)
        )
        translated.finish()

    return Yields(run, has_columns=True)


def filter_as_columns(of_lines: bool, test: Shipped, chunks: Iterable[C]) -> Iterator[C]:
    translated = Translated([Step(Verb.APPLY, test)], gives_truth=True)
    for piece in growing(in_pieces(chunks), 1):
        (records,) = as_strings([piece]) if of_lines else [piece]  # type: ignore[list-item]
        masks = map(_as_mask, translated.results(records))
        yield piece.take(np.flatnonzero(np.concatenate(list(timed(test.activity, masks)))))
    translated.finish()


def _as_mask(verdicts: Stretch) -> Array:
    if isinstance(verdicts, Records):
        return arrow.to_numpy(verdicts.column().array)
    return np.fromiter(map(bool, verdicts), bool)


class Translated:
    """Steps within one task. With `gives_truth`, columns hold only the truth of each result."""

    def __init__(self, steps: Sequence[Step], gives_truth: bool = False) -> None:
        self.steps = steps
        self.gives_truth = gives_truth
        for step in steps:
            step.function.start()
        self.loop = compile_loop(steps, are_shared=True)
        self._runner = Runner([step.function for step in steps])

    def results(self, records: HasRecords) -> Iterator[Stretch]:
        return self._runner.results(StepsOn(self, records))

    def finish(self) -> None:
        for step in self.steps:
            step.function.flush_nothing()


@dataclass(frozen=True)
class StepsOn:
    translated: Translated
    records: HasRecords

    @property
    def values(self) -> int:
        return len(self.records)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: slice) -> "StepsOn":
        return replace(self, records=self.records[rows])

    def as_columns(self, frame: Frame) -> Piece:
        value = value_of(self.records)
        for verb, function in self.translated.steps:
            if len(frame):
                frame, value = _take_step(verb, compiled(function, 1), frame, value)
        if self.translated.gives_truth:
            value = Bools(truth(frame, value))
        return Piece(frame.origins(), value)

    def in_python(self) -> Iterator[Stretch]:
        return (self.translated.loop(part.records()) for part in in_small_pieces([self.records]))

    def redo(self, rows: Array, progress: Iterator[int]) -> Iterable[object]:
        records = zip(self.records.take(rows).records(), progress, strict=True)
        return self.translated.loop(map(itemgetter(0), records))


def _take_step(verb: Verb, call: Call, frame: Frame, records: Value) -> tuple[Frame, Value]:
    if verb is Verb.MAP_VALUES:
        if not all(issubclass(kind, tuple | list) for kind in kinds_of(records)):
            raise UnknownError("its records are no pairs")
        key, value = unpack(frame, records, 2)
        return frame, Tuples([key, call(frame, [value])])
    result = call(frame, [records])
    match verb:
        case Verb.APPLY:
            return frame, result
        case Verb.FILTER:
            kept = np.flatnonzero(truth(frame, result))
            return frame.at(kept), records[kept]
        case Verb.MAP:
            owners, items = each_yielded(frame, result)
            return frame.spread(owners), items
        case Verb.WITH_ONE:
            return frame, Tuples([result, Constant(1, len(frame))])
    return frame, Tuples([result, records])


def each_yielded(frame: Frame, result: Value) -> Piece:
    """The records that a mapper or a reducer has given, with the place of each one's call."""
    places = np.arange(len(frame))
    if not isinstance(result, Iterators):
        kinds = kinds_of(result)
        if not kinds <= {list, set, frozenset, DICT_ITEMS, NoneType}:
            raise UnknownError("it returns what is no list of records")
        if kinds == {NoneType}:
            return Piece(places[:0], result[:0])
        if NoneType in kinds:
            places = np.flatnonzero(truth(frame, result))
            frame, result = frame.at(places), result[places]
    lists = as_lists(frame, result) if len(frame) else Lists.empty(0)
    items = lists.flat()
    return Piece(places.repeat(lists.sizes), items)
