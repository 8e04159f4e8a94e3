"""Running a user's combiner on some of each key's values, before the shuffle."""

from collections.abc import Callable, Iterator

import numpy as np

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.engine.chunks import concat
from raymr.engine.context import doing
from raymr.engine.shuffle.partitioners import group_rows
from raymr.records.blaming import show
from raymr.records.grouping import pieces_of
from raymr.records.keys import key_order
from raymr.records.objects import Objects
from raymr.records.pairs import batch_pairs, number_keys
from raymr.records.reducing import Adapt, Calls
from raymr.records.user_code import Shipped


def combine(on_groups: Callable[[Objects, Batch], list[Batch]], batches: list[Batch]) -> Batch:
    """A key with one value is left alone, so combining costs little where it gains nothing."""
    pairs = concat(batches)
    key_column = pairs.column("key", Objects)
    values = pairs.column("value", Objects)
    ranks, keys = number_keys(key_column)
    order, offsets = group_rows(ranks, len(keys))
    sizes = np.diff(offsets)
    alone = offsets[:-1][sizes == 1]  # places in `order`
    repeated = np.flatnonzero(sizes > 1).astype(np.int32)
    ranks = repeated.repeat(sizes[repeated])
    wanted = slice(len(ranks)) if _is_constant(values) else np.delete(order, alone)
    results = on_groups(keys, Batch(rank=ranks, value=values[wanted]))
    if len(alone):
        results.insert(0, pairs.take(order[alone]))
    return concat(results) if results else pairs[:0]


def call_combiner(combiner: Shipped, adapt: Adapt, keys: Objects, rows: Batch) -> list[Batch]:
    calls = Calls(adapt(combiner), pieces_of(keys, rows))
    with combiner.blamed(lambda: f"on the key {show(calls.key)}"), doing(combiner.activity):
        return [
            *batch_pairs(require_same_keys(combiner.name, calls)),
            *batch_pairs(combiner.flush()),
        ]


def _is_constant(values: Objects) -> bool:
    """Values that are all the same, such as the ones of a count, need no reordering."""
    is_integers = values.shape.kind is int and not values.has_nones
    return is_integers and not np.ptp(arrow.to_numpy(values.array))


def require_same_keys(name: str, calls: Calls) -> Iterator[object]:
    for record in calls:
        match record:
            case key, _ if key is calls.key or key_order(key) == key_order(calls.key):
                yield record
            case _:
                raise InputError(
                    f"{name} yielded {show(record)} for the key {show(calls.key)}. "
                    "A combiner yields (key, value) pairs with the key that it was given."
                )
