"""Making one column of Python values, and of other columns."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from types import NoneType
from typing import Any

import numpy as np

from raymr.columns.texts import Texts
from raymr.engine.shuffle.partitioners import group_rows
from raymr.kernels.compiled import Array
from raymr.records.frozen import is_record_type
from raymr.records.translate.limits import take_room
from raymr.records.translate.values import (
    ITEM_BYTES,
    Bools,
    Boxed,
    Constant,
    Dicts,
    Floats,
    Ints,
    Lists,
    Nullable,
    Piece,
    Strs,
    Tuples,
    Value,
)


def typed(value: Value) -> Value:
    """A constant or Python objects as a column of their type, if there is one."""
    if isinstance(value, Constant):
        one = typed(Boxed.of([value.value]))
        return value if isinstance(one, Boxed) else one[np.zeros(len(value), np.int64)]
    if not isinstance(value, Boxed) or not len(value):
        return value
    if value.kind is NoneType:
        return Constant(None, len(value))
    if NoneType in value.kinds:
        missing = np.fromiter((item is None for item in value.array), bool, len(value))
        present = np.flatnonzero(~missing)
        inner = typed(value[present])
        if isinstance(inner, Boxed):
            return value
        return Nullable(merge(len(value), [Piece(present, inner)]), missing)
    with suppress(OverflowError, UnicodeError):
        if value.kind and (column := _of_one_kind(value.tolist(), value.kind)):
            return column
    return value


def _of_one_kind(items: list[Any], kind: type) -> Value | None:
    if kind is bool:
        return Bools(np.array(items))
    if kind is int or kind is float:
        numbers, unsure = (Ints if kind is int else Floats).guarded(np.array(items, kind))
        return None if unsure.any() else numbers
    if kind is str:
        take_room(sum(map(len, items)))
        return Strs(Texts.from_strings(items))
    if kind is list:
        lists = lists_of(items)
        return Lists(typed(lists.items), lists.starts, lists.ends)
    if kind is tuple or is_record_type(kind):
        width, *others = set(map(len, items))
        if width and not others:
            fields = (Boxed.of(map(itemgetter(number), items)) for number in range(width))
            return Tuples(list(map(typed, fields)), kind)
    return None


def lists_of(collections: list[Any]) -> Lists:
    sizes = np.fromiter(map(len, collections), np.int64, len(collections))
    take_room(ITEM_BYTES * int(sizes.sum()))
    return Lists.from_sizes(Boxed.of(chain.from_iterable(collections)), sizes)


def concat(values: Sequence[Value]) -> Value:
    """Columns that are not alike become Python objects."""
    values = list(filter(len, values)) or values[:1]
    if len(values) == 1:
        return values[0]
    first = values[0]
    if isinstance(first, Constant) and all(
        isinstance(value, Constant) and value.value is first.value for value in values
    ):
        return Constant(first.value, sum(map(len, values)))
    if not isinstance(max(values, key=len), Boxed):
        values = list(map(typed, values))
        have_nones = [isinstance(value, Nullable) or value.kind is NoneType for value in values]
        kinds_are_known = all(
            value.kind or nones for value, nones in zip(values, have_nones, strict=True)
        )
        if any(have_nones) and kinds_are_known:
            return _concat_nullable(values)
        if all(map(values[0].is_like, values)) and (column := _concat_alike(values)):
            return column
    return Boxed.of(chain.from_iterable(value.tolist() for value in values))


def _concat_nullable(values: Sequence[Value]) -> Value:
    pieces = []
    missing = np.ones(sum(map(len, values)), bool)
    start = 0
    for value in values:
        rows = np.arange(start, start + len(value))
        start += len(value)
        if isinstance(value, Nullable):
            missing[rows] = value.missing
            pieces.append(Piece(rows, value.value))
        elif value.kind is not NoneType:
            missing[rows] = False
            pieces.append(Piece(rows, value))
    return Nullable(merge(start, pieces), missing) if pieces else Constant(None, start)


def _concat_alike(values: Sequence[Any]) -> Value | None:
    first = values[0]
    match first:
        case Tuples():
            return _concat_tuples(values)
        case Dicts():
            return Dicts(first.keys, _concat_tuples([value.values for value in values]))
        case Lists():
            items = concat([value.flat() for value in values])
            return Lists.from_sizes(items, np.concatenate([value.sizes for value in values]))
    return first.followed_by(list(values[1:]))


def _concat_tuples(values: Sequence[Tuples]) -> Tuples:
    fields = zip(*(value.fields for value in values), strict=True)
    return Tuples(list(map(concat, fields)), values[0].cls)


def merge(count: int, pieces: Sequence[Piece]) -> Value:
    """A column of `count` rows. The pieces' rows rise, and a row that none has gets any value."""
    if len(pieces[0].rows) == count and len(pieces) == 1:
        return pieces[0].value
    rows = np.concatenate([piece.rows for piece in pieces])
    places = np.zeros(count, np.int64)
    places[rows] = np.arange(len(rows))
    return concat([piece.value for piece in pieces])[places]


def gather(count: int, pieces: Sequence[Piece]) -> Lists:
    """For each of `count` rows, a list of its values in the order of the pieces."""
    if not pieces:
        return Lists.empty(count)
    if len(pieces) == 1:
        ((rows, value),) = pieces
        return Lists.from_sizes(value, np.bincount(rows, minlength=count))
    rows = np.concatenate([piece.rows for piece in pieces], dtype=np.int32)
    take_room(ITEM_BYTES * len(rows))
    order, offsets = group_rows(rows, count)
    return Lists.from_offsets(concat([piece.value for piece in pieces])[order], offsets)


def side_by_side(count: int, values: Sequence[Value]) -> Lists:
    """For each row, the list of these values."""
    rows: Array = np.arange(count)
    return gather(count, [Piece(rows, value) for value in values])
