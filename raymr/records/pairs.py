"""(key, value) records as batches of two columns, and their keys' hashes and groups."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.hashing import hash_column, hash_values
from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.row_keys import row_keys
from raymr.columns.sort_key import by, in_key_order
from raymr.engine.context import current
from raymr.kernels.compiled import Array
from raymr.records.chunk import Records, batched, in_small_pieces
from raymr.records.frozen import SCALARS, Freezer, thaw, weight
from raymr.records.keys import ALLOWED, canonical, key_order, simplified
from raymr.records.objects import Objects
from raymr.records.user_code import show

BATCH_BYTES, BATCH_PAIRS = 1 * MB, 16_384
# Keys up to this long are not worth adding up, since a batch has only so many.
SHORT_KEY = 64

Collect = Callable[[Iterable[Any]], Iterator[Any]]


@dataclass(frozen=True)
class Yields:
    """What a function yields in a task, before it is in chunks. Iterating gives `Records`.

    A step that wants pairs takes them straight from the function, which halves the work.
    """

    run: Callable[[Collect], Iterator[Any]]

    def __iter__(self) -> Iterator[Records]:
        return self.run(batched)


def as_pairs(chunks: Iterable[Any]) -> Iterator[Batch]:
    if isinstance(chunks, Yields):
        return chunks.run(paired)
    return paired(record for chunk in in_small_pieces(chunks) for record in chunk.records())


def paired(records: Iterable[Any]) -> Iterator[Batch]:
    rest = iter(records)
    while batch := _next_batch(rest):
        yield batch


def _next_batch(records: Iterator[Any]) -> Batch | None:
    """Each value is measured, and frozen if need be, before the next record is asked for.

    This loop runs for every pair of every job, so it does no more than it must.
    """
    keys: list[Any] = []
    values: list[Any] = []
    kinds: set[type] | None = {str}  # of the keys, while that is known
    scalar, size, changes, freezer = object(), 0, 0, Freezer()
    for record in islice(records, BATCH_PAIRS):
        match record:
            case key, value:
                keys.append(key)
                values.append(value)
            case _:
                raise _not_a_pair(record)
        if value is not scalar:
            changes += 1
            if type(value) in SCALARS:
                scalar = value
            else:
                values[-1], own = freezer.sealed(value)
                if (size := size + own) > BATCH_BYTES:
                    kinds = None
                    break
        if type(key) is not str or len(key) > SHORT_KEY:
            kinds = None
            if type(key) is not int and (size := size + weight(key)) > BATCH_BYTES:
                break
    if not keys:
        return None
    constant = changes == 1 and values[0] is scalar
    column = Objects.of(values[:1]).repeated(len(keys)) if constant else Objects.of(values)
    return Batch(key=_key_column(keys, kinds, values), value=column)


def _not_a_pair(record: Any) -> InputError:
    return InputError(
        f"The record {show(record)} of {current().place} is no (key, value) pair. "
        "The step before a reduce or a join has to yield pairs."
    )


def _key_column(keys: list[Any], kinds: set[type] | None, values: list[Any]) -> Objects:
    if (column := Objects.plain(keys, kinds)) is not None:
        return column
    usable: list[Any] = []
    try:
        usable.extend(map(canonical, keys))
    except TypeError:
        record = show((keys[len(usable)], thaw(values[len(usable)])))
        raise InputError(
            f"The record {record} of {current().place} has an unusable key. {ALLOWED}"
        ) from None
    return Objects.of(usable)


def hash_keys(pairs: Batch) -> Array:
    if pairs.key.shape.is_plain:
        return hash_column(pairs.key.array)
    numbers, distinct = distinct_keys(pairs.key)
    return hash_values([simplified(canonical(key)) for key in distinct.tolist()])[numbers]


def distinct_keys(keys: Objects) -> tuple[Array, Objects]:
    """Each row's number, and the key of each number. Equal keys may differ in their pickles."""
    table, starts = KeyTable(), range(0, len(keys), BATCH_PAIRS)
    parts = (Batch(key=keys.array[start : start + BATCH_PAIRS]) for start in starts)
    numbers = np.concatenate([table.add(row_keys(part, ["key"])) for part in parts])
    return numbers, keys[first_rows(numbers)]


class Ranked(NamedTuple):
    """Each row's rank in key order, and for each rank the first key that has it."""

    ranks: Array
    keys: Objects


def ranked(keys: Objects) -> Ranked:
    numbers, distinct = distinct_keys(keys)
    ranks = np.empty(len(distinct), np.int32)
    if keys.shape.is_plain:
        order = by(in_key_order("key")).argsort(Batch(key=distinct.array))
        ranks[order] = np.arange(len(order))
        return Ranked(ranks[numbers], distinct[order])
    places, firsts = list(map(key_order, distinct.tolist())), list[int]()
    for number in sorted(range(len(places)), key=places.__getitem__):
        if not firsts or places[number] != places[firsts[-1]]:
            firsts.append(number)
        ranks[number] = len(firsts) - 1
    return Ranked(ranks[numbers], distinct[np.array(firsts)])
