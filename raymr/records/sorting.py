"""The order of Python records by their keys: compiled where those are plain, and else Python's."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial, total_ordering
from typing import Any

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.sort_key import SortColumn, SortKey, by
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Task, then
from raymr.kernels.compiled import Array
from raymr.records.chunk import (
    HasRecords,
    Records,
    batch_records,
    from_rows,
    in_small_pieces,
    to_rows,
)
from raymr.records.contenders import MAX_LIMIT, Contenders
from raymr.records.keys import key_order
from raymr.records.loop import Step, Verb
from raymr.records.mapping import run_steps
from raymr.records.objects import Objects
from raymr.records.pairs import Yields
from raymr.records.user_code import Shipped, UserFunction

FLOATS = float, np.floating, Decimal
IN_KEY_ORDER = UserFunction(key_order)
# No table has a column of this name.
KEY = "\0key"


@dataclass(frozen=True)
class RecordOrder:
    """By `key(record)`, or by the record itself. Ties keep input order, or go by key order."""

    key: UserFunction | None = None
    reverse: bool = False
    ties_in_key_order: bool = False

    def __str__(self) -> str:
        name = self.key.name if self.key else "the whole record"
        return f"{name} descending" if self.reverse else name

    @property
    def is_users(self) -> bool:
        return self.key is not IN_KEY_ORDER

    def tasks(
        self,
        coordinator: ShuffleCoordinator,
        tasks: list[Task],
        limit: int | None = None,
        is_table: bool = False,
    ) -> list[Task]:
        key = self.key.shipped(coordinator) if self.key else None
        keyed = then(tasks, partial(self._with_keys, key, limit, is_table))
        order = ByKey(self.reverse, self.ties_in_key_order, is_table)
        ordered = sorted_tasks(coordinator, "sort", keyed, order, limit)
        return then(ordered, partial(without_keys, is_table))

    def _with_keys(
        self, key: Shipped | None, limit: int | None, is_table: bool, chunks: Iterable[HasRecords]
    ) -> Iterator[Batch]:
        """Most records lose against a limit, so those that a function yields are not stored."""
        if is_table or not isinstance(chunks, Yields) or not key or not limit or limit > MAX_LIMIT:
            return _with_keys(key, is_table, chunks)
        contenders = Contenders(limit, self.reverse)
        keyed = run_steps([Step(Verb.SORT_BY, key)], chunks)
        pieces = keyed.run(lambda pairs: batch_records(contenders.among(pairs)))
        return map(_split_off_keys, pieces)


def _split_off_keys(keyed: Records) -> Batch:
    keys, records = zip(*keyed.records(), strict=True)
    rows = Records.concat(list(batch_records(records)))
    return to_rows(rows, is_table=False).replace(**{KEY: sort_keys(keys)})


def _with_keys(
    key: Shipped | None, is_table: bool, chunks: Iterable[HasRecords]
) -> Iterator[Batch]:
    pieces = in_small_pieces(chunks)
    keyed: Iterator[tuple[HasRecords, Sequence[object]]]
    if key:
        keyed = key.results(pieces, lambda piece: piece.records())
    else:
        keyed = ((piece, piece.records()) for piece in pieces)
    for piece, keys in keyed:
        yield to_rows(piece, is_table).replace(**{KEY: sort_keys(keys)})


def without_keys(is_table: bool, chunks: Iterable[Batch]) -> Iterator[Batch | Records]:
    return (from_rows(_rows_of(keyed), is_table) for keyed in chunks)


def _rows_of(keyed: Batch) -> Batch:
    return keyed.pick(name for name in keyed.names if name != KEY)


def sort_keys(keys: Sequence[object]) -> Objects:
    """None has no place in Python's order, so keys that hold it are left for Python to compare."""
    column = Objects.plain(keys)
    if column is not None and not column.has_nones:
        return column
    return Objects.pickled(keys)


def argsort_objects(keys: list[Any], reverse: bool = False) -> Array:
    with _comparing():
        return np.array(sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse))


@dataclass(frozen=True)
class ByKey:
    """The `Order` of batches with a column `KEY`."""

    reverse: bool
    ties_in_key_order: bool
    is_table: bool

    def keys_of(self, chunk: Batch) -> Batch:
        return chunk if self.ties_in_key_order else chunk.pick([KEY])

    def argsort(self, chunk: Batch) -> Array:
        if self._is_compiled(chunk):
            return self._columns.argsort(_plain_keys(chunk))
        return argsort_objects(self._keys(chunk), self.reverse)

    def search(self, bounds: Batch, chunk: Batch, after_equals: bool = True) -> Array:
        if self._is_compiled(bounds, chunk):
            return self._columns.search(_plain_keys(bounds), _plain_keys(chunk), after_equals)
        rising = self._keys(bounds)
        if self.reverse:
            rising.reverse()
        search = partial(bisect_right if after_equals != self.reverse else bisect_left, rising)
        with _comparing():
            places = np.fromiter(map(search, self._keys(chunk)), np.int32, len(chunk))
        return len(bounds) - places if self.reverse else places

    def before(self, bound: Batch, chunk: Batch) -> Batch:
        if self.ties_in_key_order:  # only the rows that tie with the bound need their records
            by_key = ByKey(self.reverse, False, self.is_table)
            chunk = chunk.take(np.flatnonzero(by_key.search(bound, chunk, after_equals=False) == 0))
        return chunk.take(np.flatnonzero(self.search(bound, chunk) == 0))

    @property
    def _columns(self) -> SortKey:
        return by(SortColumn("key", self.reverse))

    def _is_compiled(self, *batches: Batch) -> bool:
        first, *others = {batch.column(KEY, Objects).shape for batch in batches}
        return first.is_plain and not others and not self.ties_in_key_order

    def _keys(self, batch: Batch) -> list[Any]:
        keys = comparable(batch.column(KEY, Objects))
        if not self.ties_in_key_order:
            return keys
        records = from_rows(_rows_of(batch), self.is_table).records()
        return list(zip(keys, map(Tie, records), strict=True))


def _plain_keys(batch: Batch) -> Batch:
    return Batch(key=batch.column(KEY, Objects).array)


def comparable(keys: Objects) -> list[object]:
    return list(map(_nan_last, keys.tolist()))


@contextmanager
def _comparing() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"The records cannot be sorted: {error}. Sort by a key of one type."
        ) from None


@total_ordering
class Last:
    """Stands for NaN, which would otherwise be in order with everything."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Last)

    def __lt__(self, other: object) -> bool:
        return False


def _nan_last(key: object) -> object:
    if isinstance(key, tuple) and type(key).__lt__ is tuple.__lt__:
        return tuple(map(_nan_last, key))
    if type(key) is list:
        return list(map(_nan_last, key))
    return Last() if isinstance(key, FLOATS) and key != key else key


@dataclass(slots=True)
class Tie:
    """Of records with equal keys, the first in key order is the largest, wherever each was made."""

    record: object

    def __eq__(self, other: object) -> bool:
        return False

    def __lt__(self, other: "Tie") -> bool:
        return key_order(other.record) < key_order(self.record)
