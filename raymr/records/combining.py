"""Running a user's combiner on some of each key's values, before the shuffle."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.engine.chunks import concat
from raymr.engine.context import doing
from raymr.engine.shuffle.partitioners import group_rows
from raymr.records.grouping import pieces_of
from raymr.records.keys import key_order
from raymr.records.objects import Objects
from raymr.records.pairs import distinct_keys, paired, ranked
from raymr.records.reducing import Calls, OnEachKey
from raymr.records.user_code import Shipped, show


def combine(
    combiner: Shipped, adapt: Callable[[Shipped], OnEachKey], batches: list[Batch]
) -> Batch:
    """A key with one value is left alone, so combining costs little where it gains nothing."""
    pairs = concat(batches)
    ranks, keys = (distinct_keys if pairs.key.shape.is_plain else ranked)(pairs.key)
    order, offsets = group_rows(ranks, len(keys))
    sizes = np.diff(offsets)
    alone, several = offsets[:-1][sizes == 1], np.flatnonzero(sizes > 1).astype(np.int32)
    ranks = several.repeat(sizes[several])
    wanted = slice(len(ranks)) if _is_constant(pairs.value) else np.delete(order, alone)
    rows = Batch(rank=ranks, value=pairs.value[wanted])
    calls = Calls(adapt(combiner), pieces_of(keys, rows))
    with combiner.blamed(lambda: f"on the key {show(calls.key)}"), doing(combiner.activity):
        results = [*paired(_checked(combiner.name, calls)), *paired(combiner.flush())]
    return concat([*filter(len, [pairs.take(order[alone])]), *results] or [pairs[:0]])


def _is_constant(values: Objects) -> bool:
    """Such as the ones of a count, which need no reordering."""
    is_integers = values.shape.kind is int and not values.has_nones
    return is_integers and not np.ptp(arrow.to_numpy(values.array))


def _checked(name: str, calls: Calls) -> Iterator[Any]:
    for record in calls:
        match record:
            case key, _ if key is calls.key or key_order(key) == key_order(calls.key):
                yield record
            case _:
                raise InputError(
                    f"{name} yielded {show(record)} for the key {show(calls.key)}. "
                    "A combiner yields (key, value) pairs with the key that it was given."
                )
