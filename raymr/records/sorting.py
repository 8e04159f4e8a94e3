"""The order of Python records: by Python's comparisons of their keys."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, total_ordering
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.engine.compiled import Array
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.sorting import sorted_tasks
from raymr.engine.task import Task, then
from raymr.records.chunk import Records
from raymr.records.keys import key_order
from raymr.records.user_code import UserFunction

FIRST = itemgetter(0)
FLOATS = float, np.floating
IN_KEY_ORDER = UserFunction(key_order)


@dataclass(frozen=True)
class RecordOrder:
    """By `key(record)`, or by the record itself. Ties keep input order, or go by key order."""

    key: UserFunction | None = None
    reverse: bool = False
    ties_in_key_order: bool = False

    def __str__(self) -> str:
        return (self.key.name if self.key else "the whole record") + " descending" * self.reverse

    @property
    def is_users(self) -> bool:
        return self.key is not IN_KEY_ORDER

    def tasks(
        self,
        coordinator: ShuffleCoordinator,
        tasks: list[Task],
        limit: int | None = None,
        schema: pa.Schema | None = None,
    ) -> list[Task]:
        """With a `schema`, the rows are a table's, and become that again."""
        keyed = then(tasks, self._with_keys)
        ordered = sorted_tasks(coordinator, "sort", keyed, ByFirst(self.reverse), limit)
        return then(ordered, partial(_without_keys, schema))

    def _with_keys(self, chunks: Iterable[Any]) -> Iterator[Records]:
        for chunk in filter(len, chunks):
            records = chunk.records()
            keys = list(map(_nan_last, self.key.of_each(records) if self.key else records))
            if self.ties_in_key_order:
                keys = list(zip(keys, map(Tie, records), strict=True))
            yield Records.of(list(zip(keys, records, strict=True)))


def _without_keys(schema: pa.Schema | None, chunks: Iterable[Records]) -> Iterator[Any]:
    for chunk in filter(len, chunks):
        records = [record for _, record in chunk.items]
        if schema is None:
            yield Records.of(records)
        else:
            yield from Batch.from_arrow(pa.table(list(zip(*records, strict=True)), schema=schema))


@dataclass(frozen=True)
class ByFirst:
    """The `Order` of tuples that start with their sort key."""

    reverse: bool = False

    def argsort(self, chunk: Records) -> Array:
        keys = list(map(FIRST, chunk.items))
        with _comparing():
            return np.array(sorted(range(len(keys)), key=keys.__getitem__, reverse=self.reverse))

    def search(self, bounds: Records, chunk: Records, after_equals: bool = True) -> Array:
        rising = list(map(FIRST, bounds.items))[:: -1 if self.reverse else 1]
        search = partial(bisect_right if after_equals != self.reverse else bisect_left, rising)
        with _comparing():
            places = np.fromiter(map(search, map(FIRST, chunk.items)), np.int32, len(chunk))
        return len(bounds) - places if self.reverse else places

    def before(self, bound: Records, chunk: Records) -> Records:
        return chunk.take(np.flatnonzero(self.search(bound, chunk) == 0))


@contextmanager
def _comparing() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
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


def _nan_last(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_nan_last, key))
    return Last() if isinstance(key, FLOATS) and key != key else key


@dataclass(slots=True)
class Tie:
    """Of records with equal keys, the first in key order is the largest, wherever each was made."""

    record: Any

    def __eq__(self, other: object) -> bool:
        return False

    def __lt__(self, other: "Tie") -> bool:
        return key_order(other.record) < key_order(self.record)
