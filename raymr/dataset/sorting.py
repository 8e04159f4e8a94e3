"""Sorting users' records: across actors by ranges, and within one through spill."""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, total_ordering
from itertools import chain
from operator import itemgetter
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa

from raymr.dataset.keys import key_order
from raymr.dataset.records import Records, Table, batched
from raymr.dataset.user_code import UserFunction, show
from raymr.engine.chunks import gathered, resized
from raymr.engine.compiled import Array
from raymr.engine.context import current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.settings import KB, MB
from raymr.engine.spill import Spilled, SpillFile
from raymr.engine.task import Task, reduce_tasks, then
from raymr.io.written_columns import common_schema

FIRST = itemgetter(0)
FLOATS = float, np.floating


def external_sort(
    chunks: Iterable[Any],
    sort: Callable[[Any], Any],
    key: Callable[[Any], Any],
    reverse: bool = False,
) -> Iterator[Any]:
    """Chunks in stable order. `sort` orders one chunk, just as `key` orders its records.

    What does not fit in memory is spilled in sorted runs, and comes back as `Records`.
    """
    runs, piece_bytes = gathered(chunks, memory() // 4), min(MB, memory() // 256 + 1)
    held = [run for run in (next(runs, None), next(runs, None)) if run is not None]
    if len(held) < 2:
        yield from resized([sort(held.pop())] if held else [], MB)
        return
    spill = SpillFile(current().settings)
    every_run = chain((held.pop(0) for _ in range(2)), runs)
    spilled = [[*map(spill.add, resized([run], piece_bytes))] for run in map(sort, every_run)]
    with comparing():
        yield from batched(heapq.merge(*map(read_back, spilled), key=key, reverse=reverse))


def read_back(pieces: Iterable[Spilled]) -> Iterator[Any]:
    for piece in pieces:
        yield from piece.load().records()


def sorted_records(
    chunks: Iterable[Records], key: Callable[[Any], Any], reverse: bool = False
) -> Iterator[Any]:
    def sort(chunk: Records) -> Records:
        with comparing():
            return Records.of(sorted(chunk.items, key=key, reverse=reverse))

    return chain.from_iterable(chunk.items for chunk in external_sort(chunks, sort, key, reverse))


@contextmanager
def comparing() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise InputError(
            f"The records cannot be sorted: {error}. Sort by a key of one type."
        ) from None


class ByFirst:
    """The order of (sort key, record) pairs."""

    def argsort(self, chunk: Records) -> Array:
        keys = list(map(FIRST, chunk.items))
        with comparing():
            return np.array(sorted(range(len(keys)), key=keys.__getitem__))

    def search(self, bounds: Records, chunk: Records) -> Array:
        search = partial(bisect_right, list(map(FIRST, bounds.items)))
        with comparing():
            return np.fromiter(map(search, map(FIRST, chunk.items)), np.int32, len(chunk))


def sort_tasks(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    key: UserFunction | None,
    reverse: bool = False,
) -> list[Task]:
    topic = uuid4().hex
    ranges = coordinator.sort("sort", then(tasks, partial(_with_keys, topic, key)), ByFirst())
    tasks = reduce_tasks(ranges[::-1] if reverse else ranges, partial(_sort_range, reverse))
    return _as_before(coordinator, topic, tasks)


def _with_keys(topic: str, key: UserFunction | None, chunks: Iterable[Any]) -> Iterator[Records]:
    for chunk in filter(len, chunks):
        current().tally.see(topic, chunk.schema if isinstance(chunk, Table) else None)
        records = chunk.records()
        keys = _keys_of(key, records) if key else records
        yield Records.of(list(zip(map(_nan_last, keys), records, strict=True)))


def _keys_of(key: UserFunction, records: list[Any]) -> list[Any]:
    function = key.get()
    keys: list[Any] = []
    with key.blamed(lambda: f"on the record {show(records[len(keys)])}"):
        for record in records:
            keys.append(function(record))
    return keys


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


def _as_before(coordinator: ShuffleCoordinator, topic: str, tasks: list[Task]) -> list[Task]:
    """Rows that came from tables become tables again, with their columns' names."""
    schemas = coordinator.stats.tally.seen[topic]
    if None in schemas or len({tuple(schema.names) for schema in schemas}) != 1:
        return tasks
    schema = common_schema(schemas)

    def as_tables(chunks: Iterable[Records]) -> Iterator[Table]:
        for chunk in filter(len, chunks):
            yield Table(pa.table(list(zip(*chunk.items, strict=True)), schema=schema))

    return then(tasks, as_tables)


def _sort_range(reverse: bool, chunks: Iterable[Records]) -> Iterator[Records]:
    return batched(map(itemgetter(1), sorted_records(chunks, FIRST, reverse)))


def top_tasks(
    coordinator: ShuffleCoordinator, tasks: list[Task], k: int, key: UserFunction | None
) -> list[Task]:
    """The k best overall are among each task's k best."""
    topic, largest = uuid4().hex, partial(_largest, k)
    best = coordinator.run("top", then(then(tasks, partial(_with_keys, topic, key)), largest))
    return _as_before(coordinator, topic, then(reduce_tasks([best], largest), _without_keys))


@dataclass(slots=True)
class Tie:
    """Of records with equal keys, the first in key order wins, wherever each was made."""

    record: Any

    def __eq__(self, other: object) -> bool:
        return False

    def __lt__(self, other: "Tie") -> bool:
        return key_order(other.record) < key_order(self.record)


def _largest(k: int, chunks: Iterable[Records]) -> Iterator[Records]:
    best: list[Any] = []
    for chunk in gathered(chunks, k * KB):
        with comparing():
            best = heapq.nlargest(k, best + chunk.items, lambda pair: (pair[0], Tie(pair[1])))
    yield Records.of(best)


def _without_keys(chunks: Iterable[Records]) -> Iterator[Records]:
    return (Records.of([record for _, record in chunk.items]) for chunk in chunks)
