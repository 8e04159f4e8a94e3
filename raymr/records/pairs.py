"""(key, value) records as batches of two columns, and their keys' hashes and groups."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.hashing import hash_column, hash_values
from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.row_keys import row_keys
from raymr.columns.sort_key import by, in_key_order
from raymr.engine.compiled import Array
from raymr.engine.context import current
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.records.chunk import Records, batched, in_small_pieces
from raymr.records.frozen import SCALARS, sealed, thaw, weight
from raymr.records.keys import ALLOWED, canonical, key_order, simplified
from raymr.records.objects import Objects
from raymr.records.user_code import show

# A batch ends at this many bytes, with each pair counted at `PAIR_BYTES` at least.
BATCH_BYTES, PAIR_BYTES = 1 * MB, 100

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
    """Each value is measured, and frozen if need be, before the next record is asked for."""
    keys: list[Any] = []
    values: list[Any] = []
    size = 0
    for record in records:
        try:
            key, value = record if type(record) is tuple else _as_pair(record)
        except ValueError:
            raise _not_a_pair(record) from None
        if type(value) not in SCALARS:
            value, own = sealed(value)
            size += own
        keys.append(key)
        values.append(value)
        size += PAIR_BYTES + (
            len(key) if type(key) is str else 0 if type(key) is int else weight(key)
        )
        if size >= BATCH_BYTES:
            yield Batch(key=_key_column(keys, values), value=Objects.of(values))
            keys, values, size = [], [], 0
    if keys:
        yield Batch(key=_key_column(keys, values), value=Objects.of(values))


def _as_pair(record: Any) -> Any:
    return record if isinstance(record, tuple | list) else ()


def _not_a_pair(record: Any) -> InputError:
    return InputError(
        f"The record {show(record)} of {current().place} is no (key, value) pair. "
        "The step before a reduce or a join has to yield pairs."
    )


def _key_column(keys: list[Any], values: list[Any]) -> Objects:
    if (column := Objects.plain(keys)) is not None:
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
    numbers = KeyTable().add(row_keys(Batch(key=keys.array), ["key"]))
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
