"""Joining two datasets of pairs on their keys."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any
from uuid import uuid4

import numpy as np

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.repeating import repeats, rows_at_once
from raymr.engine.chunks import memory_loads
from raymr.engine.context import current, memory
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.stores.spill import Spilled, SpillFile
from raymr.engine.task import Task, reduce_tasks
from raymr.records.chunk import Records, batched
from raymr.records.frozen import TUPLE_BYTES
from raymr.records.grouping import note_hot_keys, pieces_by_key
from raymr.records.keys import key_kind
from raymr.records.objects import Objects, Shape
from raymr.records.pairs import Yields, as_pairs, distinct_keys, hash_keys, ranked
from raymr.records.reducing import Calls

# So few values are not worth measuring.
FEW_VALUES = 16

Marked = tuple[bool, Any, Any]  # whether it is from the left, and then its value on either side


def join_tasks(
    coordinator: ShuffleCoordinator, left: list[Task], right: list[Task], how: str
) -> list[Task]:
    """The right side goes first, so each key's right values come before its left ones."""
    name = uuid4().hex
    tasks = [
        task.then(partial(_marked, name, is_left))
        for is_left, side in ((False, right), (True, left))
        for task in side
    ]
    partitions, _ = coordinator.shuffle("shuffle by key", tasks, hash_keys)
    rights, lefts = (coordinator.stats.tally.seen[f"{name} {own}"] for own in (False, True))
    if lefts and rights and not lefts & rights:
        raise InputError(
            f"This join has {min(lefts)} keys on the left and {min(rights)} keys on the right. "
            "Map one side's keys to the other's type. Built-in jobs give names as text."
        )
    return reduce_tasks(partitions, partial(_joined, how))


def _marked(name: str, is_left: bool, chunks: Iterable[Any]) -> Iterator[Batch]:
    """Each side's values have a field of their own, so that they keep their types."""
    for pairs in as_pairs(chunks):
        for kind in _kinds(pairs.key):
            current().tally.see(f"{name} {is_left}", kind)
        side = Objects(arrow.from_numpy(np.full(len(pairs), is_left)), Shape(bool))
        values = [pairs.value, Objects.nones(len(pairs))][:: 1 if is_left else -1]
        yield pairs.replace(value=Objects.of_fields([side, *values]))


def _kinds(keys: Objects) -> set[str]:
    """A key with a None in it could be of any kind."""
    some = keys[:1] if keys.shape.is_plain and not keys.has_nones else distinct_keys(keys)[1]
    return {kind for kind in map(key_kind, some.tolist()) if "None" not in kind}


def _joined(how: str, chunks: Iterable[Batch]) -> Iterable[Records]:
    """A partition that exceeds memory, as one with a hot key may, is joined a key at a time."""
    fits, loads = memory_loads(chunks)
    if fits:
        return (records for pairs in loads for records in _joined_as_columns(how, pairs))
    pieces = pieces_by_key(None, loads)
    return Yields(lambda collect: collect(Calls(partial(_join, how), pieces)))


def _joined_as_columns(how: str, pairs: Batch) -> Iterator[Records]:
    """A row has None for the other side, so one without a partner can stand in for that."""
    ranks, keys = keys_and_ranks = ranked(pairs.key)
    note_hot_keys(keys_and_ranks)
    order, offsets = group_rows(ranks, len(keys))
    side, lefts, rights = pairs.value.fields()
    ranks, is_left = ranks[order], arrow.to_numpy(side.array)[order].astype(bool)
    partners = np.bincount(ranks[~is_left], minlength=len(keys))[ranks]
    if how in ("semi", "anti"):
        times = (is_left & ((partners > 0) == (how == "semi"))).astype(np.int64)
    else:
        is_alone = (partners == np.diff(offsets)[ranks]) & (how in ("right", "outer"))
        times = np.where(is_left, np.maximum(partners, how in ("left", "outer")), is_alone)
    step = rows_at_once([Batch(key=pairs.key.array, value=pairs.value.array)])
    for rows, places in repeats(times, step):
        value = lefts[order[rows]]
        if how not in ("semi", "anti"):
            others = np.where(is_left[rows], offsets[ranks[rows]] + places, rows)
            value = Objects.of_fields([value, rights[order[others]]])
        records = Objects.of_fields([keys[ranks[rows].astype(np.int64)], value])
        yield Records(records, records.nbytes + 2 * TUPLE_BYTES * len(rows))


def _join(how: str, key: Any, values: Iterator[Marked]) -> Iterator[Any]:
    lefts: Iterable[Marked] = ()
    rights: Any = []
    for marked in values:
        if marked[0]:
            lefts = chain([marked], values)
            break
        if len(rights) == FEW_VALUES:
            rights = Replayable(rights, chain([marked], values))
            lefts = rights.lefts
            break
        rights.append(marked[2])
    if how in ("semi", "anti"):
        yield from ((key, left) for _, left, _ in lefts if bool(rights) == (how == "semi"))
    elif not lefts:
        yield from ((key, (None, right)) for right in rights if how in ("right", "outer"))
    elif others := rights or [None] * (how in ("left", "outer")):
        for _, left, _ in lefts:
            for right in others:
                yield key, (left, right)


class Replayable:
    """A key's right values, to be read many times. Beyond a share of memory they are on disk."""

    def __init__(self, first: list[Any], values: Iterator[Marked]) -> None:
        self.lefts: Iterable[Marked] = ()
        self._held, size = [], 0
        self._spilled: list[Spilled] = []
        spill = None
        for batch in batched(chain(first, self._rights(values))):
            if (size := size + batch.nbytes) < memory() // 8:
                self._held.append(batch)
            else:
                spill = spill or SpillFile(current().settings)
                self._spilled.append(spill.add(batch))

    def __iter__(self) -> Iterator[Any]:
        for batch in chain(self._held, (own.load() for own in self._spilled)):
            yield from batch.records()

    def _rights(self, values: Iterator[Marked]) -> Iterator[Any]:
        for marked in values:
            if marked[0]:
                self.lefts = chain([marked], values)
                return
            yield marked[2]
