"""Joining two datasets of pairs on their keys."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import TypeVar
from uuid import uuid4

import numpy as np

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.repeating import repeats, rows_at_once
from raymr.engine.chunks import memory_loads
from raymr.engine.context import current
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.task import Task, reduce_tasks, then
from raymr.records.chunk import HasRecords, Records
from raymr.records.frozen import TUPLE_BYTES
from raymr.records.grouping import note_hot_keys, pieces_by_key
from raymr.records.held import Held
from raymr.records.keys import key_kind
from raymr.records.objects import Objects, Shape
from raymr.records.pairs import Collect, Yields, as_pairs, distinct_keys, hash_keys, rank_keys
from raymr.records.reducing import Calls

C = TypeVar("C")

# Up to this many right values of a key are held without being measured.
FEW_VALUES = 16
KEEPS_LONE_LEFTS = "left", "outer"
KEEPS_LONE_RIGHTS = "right", "outer"
ONLY_FILTERS_LEFTS = "semi", "anti"
COGROUP = "cogroup"  # in place of a kind of join

# Whether a value is from the left side, and then the value under its side and None under the other.
Marked = tuple[bool, object, object]


@dataclass
class KeyKinds:
    """The kinds of key on one side of a join."""

    names: set[str] = field(default_factory=set)

    def add(self, other: "KeyKinds") -> None:
        self.names |= other.names


def join_tasks(
    coordinator: ShuffleCoordinator, left: list[Task], right: list[Task], how: str
) -> list[Task]:
    """The right side goes first, so each key's right values come before its left ones."""
    join = uuid4().hex
    tasks = then(right, partial(_mark_side, join, False))
    tasks += then(left, partial(_mark_side, join, True))
    partitions, _ = coordinator.shuffle("shuffle by key", tasks, hash_keys)
    lefts = coordinator.stats.tally.finding(KeyKinds, (join, True)).names
    rights = coordinator.stats.tally.finding(KeyKinds, (join, False)).names
    if lefts and rights and lefts.isdisjoint(rights):
        raise InputError(
            f"This join has {min(lefts)} keys on the left and {min(rights)} keys on the right. "
            "Map one side's keys to the other's type. Built-in jobs give names as text."
        )
    return reduce_tasks(partitions, partial(_join_partition, how))


def _mark_side(join: str, is_left: bool, chunks: Iterable[HasRecords]) -> Iterator[Batch]:
    """Each side's values have a field of their own, so that they keep their types."""
    for pairs in as_pairs(chunks):
        kinds = _kinds_of(pairs.column("key", Objects))
        current().tally.finding(KeyKinds, (join, is_left)).add(kinds)
        side = Objects(arrow.from_numpy(np.full(len(pairs), is_left)), Shape(bool))
        values = pairs.column("value", Objects)
        nones = Objects.nones(len(pairs))
        fields = [side, values, nones] if is_left else [side, nones, values]
        yield pairs.replace(value=Objects.of_fields(fields))


def _kinds_of(keys: Objects) -> KeyKinds:
    """A key with a None in it could be of any kind."""
    if keys.shape.is_plain and not keys.has_nones:
        examples = keys[:1]
    else:
        _, examples = distinct_keys(keys)
    return KeyKinds({kind for kind in map(key_kind, examples.tolist()) if "None" not in kind})


def _join_partition(how: str, chunks: Iterable[Batch]) -> Iterable[Records]:
    """A partition that exceeds memory, as one with a hot key may, is joined a key at a time."""
    fits, loads = memory_loads(chunks)
    if fits and how != COGROUP:
        return (records for pairs in loads for records in _join_as_columns(how, pairs))
    on_key = _cogroup_one_key if how == COGROUP else partial(_join_one_key, how)

    def run(collect: Collect[C]) -> Iterator[C]:
        return collect(Calls(on_key, pieces_by_key(loads)))

    return Yields(run)


def _join_as_columns(how: str, pairs: Batch) -> Iterator[Records]:
    """Each row has None under the other side, so a row without a partner is paired with itself."""
    key_column = pairs.column("key", Objects)
    marked = pairs.column("value", Objects)
    ranked = rank_keys(key_column)
    note_hot_keys(ranked)
    order, offsets = group_rows(ranked.ranks, len(ranked.keys))
    side, lefts, rights = marked.fields()
    ranks = ranked.ranks[order]
    is_left = arrow.to_numpy(side.array)[order].astype(bool)
    partners = np.bincount(ranks[~is_left], minlength=len(ranked.keys))[ranks]
    # How many results each row gives.
    if how in ONLY_FILTERS_LEFTS:
        times = (is_left & ((partners > 0) == (how == "semi"))).astype(np.int64)
    else:
        is_kept_alone = (partners == np.diff(offsets)[ranks]) & (how in KEEPS_LONE_RIGHTS)
        least = 1 if how in KEEPS_LONE_LEFTS else 0
        times = np.where(is_left, np.maximum(partners, least), is_kept_alone)
    step = rows_at_once([Batch(key=key_column.array, value=marked.array)])
    for rows, places in repeats(times, step):
        value = lefts[order[rows]]
        if how not in ONLY_FILTERS_LEFTS:
            others = np.where(is_left[rows], offsets[ranks[rows]] + places, rows)
            value = Objects.of_fields([value, rights[order[others]]])
        records = Objects.of_fields([ranked.keys[ranks[rows].astype(np.int64)], value])
        yield Records(records, records.nbytes + 2 * TUPLE_BYTES * len(rows))


def _join_one_key(how: str, key: object, values: Iterator[Marked]) -> Iterator[object]:
    first_left: list[Marked] = []
    unread = _rights_until_a_left(values, first_left)
    few = list(islice(unread, FEW_VALUES))
    rights = few if len(few) < FEW_VALUES else Held(chain(few, unread))
    lefts = chain(first_left, values)
    if how in ONLY_FILTERS_LEFTS:
        yield from ((key, left) for _, left, _ in lefts if bool(few) == (how == "semi"))
    elif not first_left:
        yield from ((key, (None, right)) for right in rights if how in KEEPS_LONE_RIGHTS)
    elif few or how in KEEPS_LONE_LEFTS:
        partners = rights if few else [None]
        for _, left, _ in lefts:
            for right in partners:
                yield key, (left, right)


def _rights_until_a_left(values: Iterator[Marked], first_left: list[Marked]) -> Iterator[object]:
    for marked in values:
        is_left, _, right = marked
        if is_left:
            first_left.append(marked)
            return
        yield right


def _cogroup_one_key(key: object, values: Iterator[Marked]) -> list[object]:
    lefts, rights = [], []
    for is_left, left, right in values:
        if is_left:
            lefts.append(left)
        else:
            rights.append(right)
    return [(key, (lefts, rights))]
