"""Reducers and combiners, as columns. A row is a key, and its values are an iterator."""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.lists import expand_ranges
from raymr.engine.chunks import memory_loads
from raymr.engine.context import timed
from raymr.kernels.compiled import Array
from raymr.records.blaming import show
from raymr.records.chunk import Records
from raymr.records.combining import require_same_keys
from raymr.records.grouping import pieces_by_key, pieces_of, sort_by_key
from raymr.records.loop import Step, Verb
from raymr.records.objects import Objects
from raymr.records.pairs import Collect, Yields, batch_pairs
from raymr.records.reducing import Adapt, Calls, as_fold, reduce_groups
from raymr.records.sorting import sort_keys
from raymr.records.translate.chunks import value_of_objects
from raymr.records.translate.folding import fold
from raymr.records.translate.frames import Frame
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.operating import perform, truth
from raymr.records.translate.pieces import Runner, Stretch
from raymr.records.translate.steps import Translated, each_yielded, in_pieces, piece_bytes
from raymr.records.translate.translation import compiled
from raymr.records.translate.values import Lists, Piece, Tuples, Value
from raymr.records.user_code import Shipped

T = TypeVar("T")


def reduce_as_columns(reducer: Shipped, adapt: Adapt, chunks: Iterable[Batch]) -> Yields:
    """Python gets a partition that exceeds memory, since it can read a key's values in parts."""

    def run(collect: Collect[T]) -> Iterator[T]:
        fits, loads = memory_loads(chunks)
        if not fits:
            yield from reduce_groups(reducer, adapt, pieces_by_key, loads).run(collect)
            return
        for pairs in loads:
            stretches = _results(Groups.of(reducer, adapt, *sort_by_key(pairs)))
            yield from timed(reducer.activity, chain.from_iterable(map(collect, stretches)))

    return Yields(run, has_columns=True)


def combine_as_columns(combiner: Shipped, adapt: Adapt, keys: Objects, rows: Batch) -> list[Batch]:
    stretches = _results(replace(Groups.of(combiner, adapt, keys, rows), is_combining=True))
    return list(timed(combiner.activity, chain.from_iterable(map(batch_pairs, stretches))))


def sort_keys_as_columns(sort_values: Shipped, chunks: Iterable[Batch]) -> Iterator[Batch]:
    translated = Translated([Step(Verb.APPLY, sort_values)])
    for pairs in in_pieces(chunks):
        values = Records.of_column(pairs.column("value", Objects))
        stretches = timed(sort_values.activity, map(_as_sort_keys, translated.results(values)))
        yield pairs.replace(sort_key=Objects.concat(list(filter(len, stretches))))
    translated.finish()


def _as_sort_keys(keys: Stretch) -> Objects:
    if isinstance(keys, Records) and not keys.column().has_nones:
        return keys.column()
    return sort_keys(list(keys))


def _results(groups: "Groups") -> Iterator[Stretch]:
    runner = Runner([groups.function])
    groups.function.start()
    step = max(1, len(groups.all_values) * piece_bytes() // max(groups.all_values.nbytes, 1))
    cuts = groups.offsets.searchsorted(np.arange(0, groups.values, step), "right") - 1
    for start, stop in pairwise([*np.unique(cuts).tolist(), len(groups)]):
        yield from runner.results(groups[start:stop])
    groups.function.flush_nothing()


@dataclass(frozen=True)
class Groups:
    """Key i has `all_values[offsets[i] : offsets[i + 1]]`."""

    function: Shipped
    adapt: Adapt
    keys: Objects
    all_values: Objects
    offsets: Array
    is_combining: bool = False

    @classmethod
    def of(cls, function: Shipped, adapt: Adapt, keys: Objects, rows: Batch) -> "Groups":
        """From what `pieces_of` takes."""
        ranks = rows.numbers("rank")
        starts = np.flatnonzero(np.diff(ranks, prepend=np.int32(-1)))
        keys = keys if len(starts) == len(keys) else keys[ranks[starts].astype(np.int64)]
        return cls(
            function, adapt, keys, rows.column("value", Objects), np.append(starts, len(rows))
        )

    @property
    def values(self) -> int:
        return self.offsets.item(-1)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice) -> "Groups":
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        values = self.all_values[offsets.item(0) : offsets.item(-1)]
        return replace(self, keys=self.keys[rows], all_values=values, offsets=offsets - offsets[0])

    def as_columns(self, frame: Frame) -> Piece:
        keys = value_of_objects(self.keys)
        values = Lists.from_offsets(value_of_objects(self.all_values), self.offsets)
        call = compiled(self.function, 2)
        if self.adapt is as_fold:
            return Piece(frame.rows, Tuples([keys, fold(call, frame, values)]))
        owners, records = each_yielded(frame, call(frame, [keys, Iterators.over(values)]))
        if self.is_combining and len(owners):
            if not (isinstance(records, Tuples) and len(records.fields) == 2):
                raise UnknownError("it yields what is no tuple of two")
            _doubt_unless_equal(frame.spread(owners), records.fields[0], keys[owners])
        return Piece(owners, records)

    def in_python(self) -> Iterator[Stretch]:
        yield self.redo(np.arange(len(self)), iter(range(len(self))))

    def redo(self, rows: Array, progress: Iterator[int]) -> Iterator[object]:
        call = self.adapt(self.function)

        def reducer(key: object, values: Iterator[object]) -> Iterable[object]:
            next(progress)
            return call(key, values)

        starts, ends = self.offsets[rows], self.offsets[rows + 1]
        values = self.all_values[expand_ranges(starts, ends)]
        calls = Calls(
            reducer, pieces_of(self.keys, Batch(rank=rows.repeat(ends - starts), value=values))
        )
        with self.function.blamed(lambda: f"on the key {show(calls.key)}"):
            yield from require_same_keys(self.function.name, calls) if self.is_combining else calls


def _doubt_unless_equal(frame: Frame, given: Value, wanted: Value) -> None:
    if isinstance(given, Tuples) and isinstance(wanted, Tuples) and given.is_like(wanted):
        for fields in zip(given.fields, wanted.fields, strict=True):
            _doubt_unless_equal(frame, *fields)
    else:
        are_equal = truth(frame, perform(frame, operator.eq, given, wanted))
        frame.doubt("it yields another key", np.flatnonzero(~are_equal))
