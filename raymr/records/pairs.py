"""(key, value) records as batches of two columns, and their keys' hashes and groups."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import groupby, islice
from operator import is_
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.coded import Coded
from raymr.columns.hashing import hash_column, hash_values
from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.row_keys import row_keys
from raymr.columns.sort_key import by, in_key_order
from raymr.columns.texts import Texts
from raymr.engine.chunks import resized
from raymr.engine.context import current
from raymr.kernels.compiled import Array
from raymr.records.blaming import show
from raymr.records.chunk import HasRecords, Records, batch_records, each_record
from raymr.records.frozen import (
    MUTABLE,
    SCALAR_BYTES,
    SCALARS,
    Freezer,
    thaw,
    weight,
    weight_of_items,
)
from raymr.records.keys import ALLOWED, canonical, key_order, simplify_key
from raymr.records.objects import Objects

C = TypeVar("C")

BATCH_BYTES = 1 * MB
BATCH_PAIRS = 16_384
# Text keys up to this length are not measured, since `BATCH_PAIRS` of them take little room.
SHORT_KEY = 64

# Makes chunks of records: `batch_records` or `batch_pairs`.
Collect = Callable[[Iterable[object]], Iterator[C]]


class Run(Protocol):
    """Calls a user's function, and gives the chunks that `collect` makes of its records."""

    def __call__(self, collect: Collect[C], /) -> Iterator[C]: ...


@dataclass(frozen=True)
class Yields:
    """What a function yields in a task, before it is in chunks. Iterating gives `Records`.

    A step that wants pairs takes them straight from the function, which halves the work.
    """

    run: Run
    has_columns: bool = False  # whether `collect` may get `Records` that are a column

    def __iter__(self) -> Iterator[Records]:
        return self.run(batch_records)

    def count(self) -> int:
        """Records that are only counted need no chunks."""
        return sum(self.run(_count))


def _count(records: Iterable[object]) -> Iterator[int]:
    yield len(records) if isinstance(records, Sized) else sum(1 for _ in records)


def as_pairs(chunks: Iterable[HasRecords]) -> Iterator[Batch]:
    if isinstance(chunks, Yields):
        return chunks.run(batch_pairs)
    return _pairs_in_chunks(chunks)


def _pairs_in_chunks(chunks: Iterable[HasRecords]) -> Iterator[Batch]:
    found = ((chunk, _as_two_columns(chunk)) for chunk in filter(len, chunks))
    for are_columns, alike in groupby(found, lambda both: both[1] is not None):
        if are_columns:
            yield from resized((pairs for _, pairs in alike if pairs), BATCH_BYTES)
        else:
            yield from batch_pairs(each_record(chunk for chunk, _ in alike))


def _as_two_columns(chunk: HasRecords) -> Batch | None:
    """None if the records have to be looked at one by one."""
    columns: Sequence[Objects | None] = ()
    if isinstance(chunk, Records) and chunk.is_column and not chunk.column().array.null_count:
        columns = chunk.column().fields()
    elif isinstance(chunk, Batch) and len(chunk.columns) == 2:
        columns = [_as_objects(chunk, name) for name in chunk.names]
    match columns:
        case Objects() as keys, Objects() as values if keys.shape.is_plain:
            return Batch(key=keys, value=values)
    return None


def _as_objects(batch: Batch, name: str) -> Objects | None:
    is_like_arrow = isinstance(batch.columns[name], pa.Array | np.ndarray | Texts | Coded)
    return Objects.of_arrow(batch.arrow(name)) if is_like_arrow else None


def batch_pairs(records: Iterable[object]) -> Iterator[Batch]:
    if isinstance(records, Records) and (pairs := _as_two_columns(records)):
        yield pairs
        return
    unread = iter(records)
    while batch := _next_batch(unread):
        yield batch


def _next_batch(records: Iterator[object]) -> Batch | None:  # noqa: C901
    """Each value is measured, and frozen if need be, before the next record is asked for.

    This loop runs for every pair of every job, so it does no more than it must. A pair such as
    `("word", 1)`, with a short key and the same value as the one before, is only appended.
    """
    keys: list[object] = []
    values: list[object] = []
    keys_are_text = True  # as long as that is certain, their types need no second look
    last_scalar = object()
    value_changes = 0
    size = 0
    freezer = Freezer()
    for record in islice(records, BATCH_PAIRS):
        match record:
            case key, value:
                keys.append(key)
                values.append(value)
            case _:
                raise not_a_pair(record)
        if value is not last_scalar:
            value_changes += 1
            if type(value) in SCALARS:
                last_scalar = value
            else:
                value_size = weight_of_items(value) if type(value) is tuple else weight(value)
                if value_size == MUTABLE:
                    values[-1], value_size = freezer.seal(value)
                size += value_size
                if size > BATCH_BYTES:
                    keys_are_text = False  # this pair's key has not been looked at
                    break
        if type(key) is not str or len(key) > SHORT_KEY:
            keys_are_text = False
            if type(key) is tuple:
                for part in key:
                    if type(part) is str:
                        size += len(part)
                    else:
                        size += SCALAR_BYTES if type(part) is int else weight(part)
            elif type(key) is not int:
                size += weight(key)
            if size > BATCH_BYTES:
                break
    values_are_same = value_changes == 1 and values[0] is last_scalar
    return _as_batch(keys, values, keys_are_text, values_are_same) if keys else None


def _as_batch(
    keys: list[object], values: list[object], keys_are_text: bool, values_are_same: bool
) -> Batch:
    key_column = Objects.plain(keys, {str} if keys_are_text else None)
    if key_column is not None and all(map(is_, keys, values)):  # as they are for `distinct`
        value_column = key_column
    elif values_are_same:
        value_column = Objects.of(values[:1]).repeated(len(keys))
    else:
        value_column = Objects.of(values)
    if key_column is None:
        key_column = Objects.of(_canonical_keys(keys, values))
    return Batch(key=key_column, value=value_column)


def not_a_pair(record: object) -> InputError:
    return InputError(
        f"The record {show(record)} of {current().place} is no (key, value) pair. "
        "The step before a reduce or a join has to yield pairs."
    )


def _canonical_keys(keys: list[object], values: list[object]) -> list[object]:
    usable: list[object] = []  # after an error, its length is the place of the key at fault
    try:
        usable.extend(map(canonical, keys))
    except TypeError:
        record = show((keys[len(usable)], thaw(values[len(usable)])))
        raise InputError(
            f"The record {record} of {current().place} has an unusable key. {ALLOWED}"
        ) from None
    return usable


def hash_keys(pairs: Batch) -> Array:
    keys = pairs.column("key", Objects)
    if keys.shape.is_plain:
        return hash_column(keys.array)
    numbers, distinct = distinct_keys(keys)
    return hash_values([simplify_key(canonical(key)) for key in distinct.tolist()])[numbers]


def distinct_keys(keys: Objects) -> tuple[Array, Objects]:
    """Each row's number, and the key of each number. Equal keys may differ in their pickles."""
    table = KeyTable()
    starts = range(0, len(keys), BATCH_PAIRS)
    parts = (Batch(key=keys.array[start : start + BATCH_PAIRS]) for start in starts)
    numbers = np.concatenate([table.add(row_keys(part, ["key"])) for part in parts])
    return numbers, keys[first_rows(numbers)]


class Ranked(NamedTuple):
    """Each row's rank in key order, and for each rank the first key that has it."""

    ranks: Array
    keys: Objects


def number_keys(keys: Objects) -> tuple[Array, Objects]:
    """`distinct_keys` with one number for equal keys. Only plain ones get that without a sort."""
    return distinct_keys(keys) if keys.shape.is_plain else rank_keys(keys)


def rank_keys(keys: Objects) -> Ranked:
    numbers, distinct = distinct_keys(keys)
    ranks = np.empty(len(distinct), np.int32)
    if keys.shape.is_plain:
        order = by(in_key_order("key")).argsort(Batch(key=distinct.array))
        ranks[order] = np.arange(len(order))
        return Ranked(ranks[numbers], distinct[order])
    places = list(map(key_order, distinct.tolist()))
    firsts: list[int] = []
    for number in sorted(range(len(places)), key=places.__getitem__):
        if not firsts or places[number] != places[firsts[-1]]:
            firsts.append(number)
        ranks[number] = len(firsts) - 1
    return Ranked(ranks[numbers], distinct[np.array(firsts)])
