"""What is done with groups of rows on raymr's own kernels: counts, firsts and tops."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.columns.coded import Coded
from raymr.columns.hashing import hash_column
from raymr.columns.key_counter import KeyCounter
from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.keys import Keys
from raymr.columns.row_keys import from_keys, row_keys
from raymr.columns.sort_key import SortKey, by, descending
from raymr.columns.sums import count_by_group
from raymr.engine.chunks import concat, resized, stored_size
from raymr.engine.context import MAX_HOT_KEYS, current, memory
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.shuffle.sorting import leading
from raymr.kernels.compiled import Array

Fold = Callable[[list[Batch]], Batch]

# Folding a batch by itself pays if it has so many rows, and so many for each key.
ENOUGH_ROWS, ROWS_PER_KEY = 20_000, 16


def as_keys(name: str, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """For a `KeyCounter`. Coded text is counted by its codes first."""
    for batch in filter(len, chunks):
        column = batch.columns[name]
        if isinstance(column, Coded):
            counts = count_by_group(column.codes, len(column.values))
            used = Batch(key=column.values, count=counts).take(np.flatnonzero(counts))
            yield used.replace(key=row_keys(used, ["key"]))
        else:
            yield Batch(key=row_keys(batch, [name]))


def hash_counted(kind: pa.DataType, batch: Batch) -> Array:
    """The hash of the column that the keys stand for, so that a join finds them where they are."""
    return hash_column(from_keys(batch.column("key", Keys), kind))


def count_keys(key: pa.Field, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """Each key with its count, from what `as_keys` and a `KeyCounter` give."""
    counter = KeyCounter()
    for batch in chunks:
        counter.add(batch)
    maybe_hot = []
    for counted in filter(len, counter.result()):
        values = from_keys(counted.column("key", Keys), key.type)
        count = counted.columns.get("count", np.broadcast_to(np.int64(1), len(counted)))
        batch = Batch(**{key.name: values, "count": count})
        if "count" in counted.columns:
            maybe_hot.append(batch)
        yield batch
    busiest = leading(by(descending("count")), MAX_HOT_KEYS, maybe_hot)
    current().tally.hot_keys = [
        (str(value), times) for batch in busiest for value, times in batch.records()
    ]


class Firsts:
    """A combiner that keeps the first row of each key."""

    worthwhile = 0.9

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys
        self._table = KeyTable()
        self._kept: list[Batch] = []
        self._kept_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + self._kept_bytes

    def add(self, chunk: Batch) -> None:
        rows = self.new_rows(chunk)
        if len(rows):
            self._kept.append(rows)
            self._kept_bytes += rows.nbytes

    def new_rows(self, chunk: Batch) -> Batch:
        known = len(self._table)
        return chunk.take(first_rows(self._table.add(row_keys(chunk, self._keys)), known))

    def result(self) -> list[Batch]:
        return self._kept


def keep_firsts(keys: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Batch]:
    return map(Firsts(keys).new_rows, resized(chunks, stored_size()))


class Folding:
    """A combiner that now and then replaces all that it holds by `fold` of that."""

    # Combining keys that do not fit the CPU's cache costs several times as much as shuffling them.
    worthwhile = 0.7

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._held: list[Batch] = []
        self._folded_bytes = self.nbytes = 0

    def add(self, chunk: Batch) -> None:
        self._held.append(chunk)
        self.nbytes += chunk.nbytes
        if self.nbytes > max(memory() // 8, 2 * self._folded_bytes):
            self._held = self.result()
            self._folded_bytes = self.nbytes = self._held[0].nbytes

    def result(self) -> list[Batch]:
        return [self._fold(self._held)]


class EagerFolding(Folding):
    """While keys are few, it folds each large batch at once, and so need not copy or hold it."""

    has_few_keys = True

    def add(self, chunk: Batch) -> None:
        if self.has_few_keys and len(chunk) >= ENOUGH_ROWS:
            rows, chunk = len(chunk), self._fold([chunk])
            self.has_few_keys = len(chunk) * ROWS_PER_KEY <= rows
        super().add(chunk)


def fold_batches(fold: Fold, chunks: Iterable[Batch]) -> Iterator[Batch]:
    folding = Folding(fold)
    for batch in chunks:
        folding.add(batch)
    yield from folding.result()


def keep_leaders(keys: Sequence[str], order: SortKey, count: int, batches: list[Batch]) -> Batch:
    """The first `count` rows of each key, in this order."""
    batch = concat(batches)
    table = KeyTable()
    ranked = order.argsort(batch)
    places, offsets = group_rows(table.add(row_keys(batch, keys))[ranked], len(table))
    ranks = np.arange(len(batch)) - np.repeat(offsets[:-1], np.diff(offsets))
    return batch.take(ranked[places[ranks < count]])
