"""Bringing each key's values together, and reducing them.

Records travel as groups: a key with a list of some of its values, in input order.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from raymr.columns.hashing import hash_values
from raymr.engine.compiled import Array
from raymr.engine.context import MAX_HOT_KEYS, current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.sorting import external_sort
from raymr.engine.task import Task, reduce_tasks, then
from raymr.records.chunk import BATCH_BYTES, Records, batched, typical_size
from raymr.records.keys import ALLOWED, canonical, key_order
from raymr.records.sorting import FIRST, ByFirst
from raymr.records.text_groups import TextGroups
from raymr.records.user_code import UserFunction, show

SECOND = itemgetter(1)
# A group's list, and its place in a dict.
GROUP_BYTES = 128
ByKey = dict[Any, list[Any]]


def reduce_tasks_of(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    reducer: UserFunction,
    combiner: UserFunction | None,
    sort_values: UserFunction | None,
) -> list[Task]:
    partitions, _ = coordinator.shuffle("map", then(tasks, partial(grouped, combiner)), hash_groups)
    groups = partial(_by_key_and_value, sort_values) if sort_values else by_key
    return reduce_tasks(partitions, partial(reduce_groups, reducer, groups))


def grouped(combiner: UserFunction | None, chunks: Iterable[Any]) -> Iterator[Records]:
    groups: TextGroups | ByKey = TextGroups()
    rows = size = 0
    for chunk in filter(len, chunks):
        records = chunk.records()
        if isinstance(groups, dict) or not groups.add(records):
            _add_pairs(groups := _as_dict(groups), records)
        rows += len(records)
        size += len(records) * typical_size(records, SECOND)
        if size + len(groups) * (GROUP_BYTES + typical_size(records, FIRST)) >= memory() // 3:
            yield _shipped(_as_dict(groups), combiner, size // rows)
            groups, rows, size = TextGroups(), 0, 0
    if rows:
        yield _shipped(_as_dict(groups), combiner, size // rows)


def _as_dict(groups: TextGroups | ByKey) -> ByKey:
    return groups if isinstance(groups, dict) else groups.to_dict()


def _add_pairs(groups: ByKey, records: list[Any]) -> None:
    if not all(issubclass(kind, tuple | list) for kind in set(map(type, records))):
        raise _not_a_pair(next(r for r in records if not isinstance(r, tuple | list)))
    find = groups.get
    try:
        for key, value in records:
            values = find(key)
            if values is None:
                groups.setdefault(canonical(key), []).append(value)
            else:
                values.append(value)
    except (TypeError, ValueError):
        raise next(filter(None, map(_fault_of, records))) from None


def _fault_of(record: Any) -> InputError | None:
    if len(record) != 2:
        return _not_a_pair(record)
    try:
        hash(canonical(record[0]))
    except TypeError:
        return InputError(
            f"The record {show(record)} of {current().place} has an unusable key. {ALLOWED}"
        )
    return None


def _not_a_pair(record: Any) -> InputError:
    return InputError(
        f"The record {show(record)} of {current().place} is no (key, value) pair. "
        "The step before a reduce or a join has to yield pairs."
    )


def _shipped(groups: ByKey, combiner: UserFunction | None, value_bytes: int) -> Records:
    if combiner:
        _combine(groups, combiner)
    most = max(1, min(BATCH_BYTES, memory() // 64) // value_bytes)
    items = list(groups.items())
    counts = np.fromiter(map(len, groups.values()), np.int64, len(groups))
    if counts.max() > most:
        items = [
            (key, own[at : at + most]) for key, own in items for at in range(0, len(own), most)
        ]
        counts = np.array([len(values) for _, values in items])
    return Records(items, counts * value_bytes + GROUP_BYTES + typical_size(items, FIRST))


def _combine(groups: ByKey, combiner: UserFunction) -> None:
    """A key with one value is left alone, so combining costs nothing where it gains nothing."""
    function, key, pair = combiner.generator(), None, (tuple, list)
    with combiner.blamed(lambda: f"on the key {show(key)}"):
        for key, values in groups.items():
            if len(values) > 1:
                groups[key] = combined = []
                for record in function(key, iter(values)):
                    paired = isinstance(record, pair) and len(record) == 2
                    if not paired or not (record[0] is key or record[0] == key):
                        raise InputError(
                            f"{combiner.name} yielded {show(record)} for the key {show(key)}. "
                            "A combiner yields (key, value) pairs with the key that it was given."
                        )
                    combined.append(record[1])


def hash_groups(groups: Records) -> Array:
    return hash_values(list(map(FIRST, groups.items)))


def by_key(chunks: Iterable[Records]) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Each key in key order, with its values in input order. They may exceed memory."""
    sizes: list[tuple[int, Any]] = []

    def argsort(chunk: Records) -> Array:
        pieces: ByKey = {}
        for row, (key, _) in enumerate(chunk.items):
            pieces.setdefault(canonical(key), []).append(row)
        ordered = map(pieces.__getitem__, sorted(pieces, key=key_order))
        return np.fromiter(chain.from_iterable(ordered), np.int64, len(chunk))

    def values_of(key: Any, groups: Iterable[Any]) -> Iterator[list[Any]]:
        count = 0
        for _, values in groups:
            count += len(values)
            yield values
        if count > 1 and (len(sizes) < MAX_HOT_KEYS or count > sizes[-1][0]):
            sizes[:] = sorted([*sizes, (count, key)], key=FIRST, reverse=True)[:MAX_HOT_KEYS]

    ordered = external_sort(argsort, chunks)
    groups = chain.from_iterable(chunk.items for chunk in ordered)
    for key, own in groupby(groups, lambda group: canonical(group[0])):
        yield key, chain.from_iterable(values_of(key, own))
    current().tally.hot_keys = [(show(key), count) for count, key in sizes]


def _by_key_and_value(
    sort_values: UserFunction, chunks: Iterable[Records]
) -> Iterator[tuple[Any, Iterator[Any]]]:
    def flattened(groups: Records) -> Records:
        function, key, records = sort_values.get(), None, []
        with sort_values.blamed(lambda: f"on the key {show(key)}"):
            for key, values in groups.items:
                order = key_order(key)
                records += [((order, function(value)), key, value) for value in values]
        return Records.of(records)

    ordered = external_sort(ByFirst().argsort, map(flattened, chunks))
    records = chain.from_iterable(chunk.items for chunk in ordered)
    for key, own in groupby(records, lambda record: canonical(record[1])):
        yield key, map(itemgetter(2), own)


def reduce_groups(
    reducer: UserFunction,
    group: Callable[[Iterable[Any]], Iterator[tuple[Any, Iterator[Any]]]],
    chunks: Iterable[Any],
) -> Iterator[Records]:
    groups = group(chunks)
    # All shards are read here, before the user's code can be blamed for losing one.
    if (first := next(groups, None)) is None:
        return
    function, key = reducer.generator(), None

    def results() -> Iterator[Any]:
        nonlocal key
        for key, values in chain([first], groups):
            yield from function(key, values)

    with reducer.blamed(lambda: f"on the key {show(key)}"):
        yield from batched(results())
