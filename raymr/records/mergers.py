"""`count_by` and `distinct` of records, which need no call for each key."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.engine.chunks import concat, memory_loads
from raymr.kernels.compiled import Array
from raymr.records.chunk import Records
from raymr.records.grouping import note_hot_keys
from raymr.records.objects import Objects, Shape
from raymr.records.pairs import number_keys, rank_keys


class Merger(NamedTuple):
    """`merge(values, numbers, count)` gives a value for each of `count` numbered keys."""

    merge: Callable[[Objects, Array, int], Objects]
    keeps_keys: bool

    def combine(self, batches: list[Batch]) -> Batch:
        pairs = concat(batches)
        numbers, keys = number_keys(pairs.column("key", Objects))
        return Batch(key=keys, value=self.merge(pairs.column("value", Objects), numbers, len(keys)))

    def reduce(
        self, by_calls: Callable[[Iterable[Batch]], Iterable[Records]], chunks: Iterable[Batch]
    ) -> Iterable[Records]:
        """A partition that exceeds memory is left to the reducer that goes `by_calls`."""
        fits, loads = memory_loads(chunks)
        return map(self._records_of, loads) if fits else by_calls(loads)

    def _records_of(self, pairs: Batch) -> Records:
        ranked = rank_keys(pairs.column("key", Objects))
        note_hot_keys(ranked)
        records = self.merge(pairs.column("value", Objects), ranked.ranks, len(ranked.keys))
        if self.keeps_keys:
            records = Objects.of_fields([ranked.keys, records])
        return Records.of_column(records)


def _add_counts(counts: Objects, numbers: Array, keys: int) -> Objects:
    totals = np.zeros(keys, np.int64)
    np.add.at(totals, numbers, arrow.to_numpy(counts.array))
    return Objects(arrow.from_numpy(totals), Shape(int))


def _take_firsts(values: Objects, numbers: Array, keys: int) -> Objects:
    rows = np.full(keys, len(numbers))
    np.minimum.at(rows, numbers, np.arange(len(numbers)))
    return values[rows]


COUNTS = Merger(_add_counts, keeps_keys=True)
FIRSTS = Merger(_take_firsts, keeps_keys=False)
