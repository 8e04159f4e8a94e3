"""Columns of any type as lanes: integers and byte strings that compare as the values do."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow, enums
from raymr.columns.batch import as_arrow
from raymr.columns.coded import Coded
from raymr.columns.column import Column
from raymr.columns.keys import Keys
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts, buffer, count_bytes
from raymr.kernels.compiled import Array, Out, kernel, store_word, swap_bytes

U = np.uint64
SIGN = np.int64(-(2**63))


class Lane(NamedTuple):
    values: Array | Texts
    descending: bool = False


def null_lane(column: Column) -> Array:
    """True where there is a value."""
    if not getattr(column, "null_count", 0):
        return np.ones(len(column), bool)
    return ~(column.nulls() if isinstance(column, Coded) else arrow.nulls(column))


def has_all_values(columns: Iterable[Column]) -> Array:
    """True where none of the columns is null."""
    return np.logical_and.reduce(list(map(null_lane, columns)))


def value_lanes(column: Column, key_order: bool, brief: bool) -> list[Array | Texts]:
    """All nulls get the same values, so it takes a `null_lane` to set them apart.

    With `brief`, keys that are all numbers get a single lane. Otherwise the lanes depend on the
    column's type alone, and can be compared with another batch's.
    """
    if isinstance(column, np.ndarray) and column.dtype.kind != "c":
        return [_ordered_integers(column)]
    if isinstance(column, Keys):
        if key_order and brief and not len(column.texts):
            return [column.codes]
        column = column.as_texts()
    if isinstance(column, Texts):
        return _in_key_order(column) if key_order else [column]
    return _arrow_lanes(as_arrow(column), key_order, brief)


def _arrow_lanes(array: pa.Array, key_order: bool, brief: bool) -> list[Array | Texts]:
    array = (
        enums.ranks(array) if isinstance(array.type, enums.EnumType) else arrow.storage_of(array)
    )
    kind = array.type
    if pa.types.is_null(kind):
        return [np.zeros(len(array), bool)]
    if arrow.is_text(kind) or arrow.is_bytes(kind):
        return value_lanes(Texts.of_bytes(array), key_order and arrow.is_text(kind), brief)
    if pa.types.is_struct(kind):
        return _lanes_of(array.flatten(), key_order)
    if arrow.is_list(kind):
        items = as_bytes([*map(Lane, _lanes_of([array.flatten()], key_order))]).packed()
        assert items.offsets is not None
        offsets = items.offsets[np.append(0, np.cumsum(arrow.list_sizes(array)))]
        return [Texts.from_offsets(items.data, offsets)]
    if pa.types.is_decimal(kind):
        highest, *lower = arrow.to_numpy(array).T[::-1]
        return [highest, *(words ^ SIGN for words in lower)]
    if not pa.types.is_primitive(kind) or pa.types.is_interval(kind):
        raise InputError(f"A column of {kind} cannot be a key.")
    return [_ordered_integers(arrow.to_numpy(array))]


def _lanes_of(columns: Iterable[Column], key_order: bool) -> list[Array | Texts]:
    return [
        lane
        for column in columns
        for lane in [null_lane(column), *value_lanes(column, key_order, brief=False)]
    ]


def _ordered_integers(numbers: Array) -> Array:
    """Both zeros are equal, and so are all NaNs, which count as the largest."""
    if numbers.dtype.kind == "f":
        bits = np.where(np.isnan(numbers), np.nan, numbers.astype(np.float64) + 0.0).view(np.int64)
        return bits ^ (bits >> 63 & ~SIGN)
    return numbers.view(np.int64) ^ SIGN if numbers.dtype == np.uint64 else numbers


def _in_key_order(texts: Texts) -> list[Array | Texts]:
    """Whole numbers by value, then all other text."""
    values, is_number = parse_integers(texts)
    return [~is_number, texts.emptied(is_number), values * is_number]


def as_bytes(lanes: Sequence[Lane]) -> Texts:
    """A byte string for each row. They compare as the rows do, lane by lane."""
    room = np.zeros(len(lanes[0].values), np.int64)
    for values, _ in lanes:
        if isinstance(values, Texts):
            values = values.packed()
            escapes = count_bytes(values.data[: values.text_bytes], b"\0\1")
            room += values.lengths * (2 if escapes else 1) + 1
        else:
            room += 1 if values.dtype == bool else 8
    starts = np.cumsum(room) - room
    ends = starts.copy()
    data = buffer(int(room.sum()))
    for values, descending in lanes:
        flip = np.uint8(255 if descending else 0)
        if isinstance(values, Texts):
            _append_texts(values.data, values.starts, values.ends, flip, data, ends)
        elif values.dtype == bool:
            data[ends] = values.view(np.uint8) ^ flip
            ends += 1
        else:
            _append_words(values.astype(np.int64) ^ (~SIGN if descending else SIGN), data, ends)
    return Texts(data, starts, ends)


@kernel
def _append_words(words: Array, out: Out, cursors: Out) -> None:
    for row in range(len(words)):
        store_word(out, cursors[row], swap_bytes(U(words[row])))
        cursors[row] += 8


@kernel
def _append_texts(
    data: Array, starts: Array, ends: Array, flip: np.uint8, out: Out, cursors: Out
) -> None:
    """A 0 ends each text, so a 0 inside it is written as 1 1, and a 1 as 1 2."""
    for row in range(len(starts)):
        at = cursors[row]
        for byte in data[starts[row] : ends[row]]:
            if byte < 2:
                out[U(at)], at = 1 ^ flip, at + 1
            out[U(at)], at = (byte + (byte < 2)) ^ flip, at + 1
        out[U(at)], cursors[row] = flip, at + 1
