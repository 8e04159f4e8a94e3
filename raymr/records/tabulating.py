"""Python records as an Arrow table, with every value as it was."""

import datetime as dt
from collections.abc import Collection, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.missing import is_missing, may_be_missing
from raymr.columns.row import plain_names
from raymr.columns.types import MISFIT, USUAL_TYPES
from raymr.records.keys import key_kind

SEQUENCES = list, tuple, set
TIMES = dt.datetime, dt.timedelta, dt.time, np.datetime64, np.timedelta64


def table_of(records: list[Any]) -> pa.Table:
    """Dicts name their columns. Pairs are `key` and `value`; other tuples are numbered."""
    kinds = set(map(type, records))
    try:
        if kinds == {dict}:
            return pa.Table.from_struct_array(_array_of(records))
        if not all(issubclass(kind, tuple) for kind in kinds) or not any(records):
            return pa.table({"value": _array_of(records)})
        columns = list(map(_array_of, zip(*records, strict=True)))
        return pa.table(dict(zip(_field_names(kinds, len(columns)), columns, strict=True)))
    except MISFIT as error:
        raise InputError(f"Records like {records[0]!r:.80} make no table: {error}") from None


def _field_names(kinds: set[type], width: int) -> Sequence[str]:
    first, *others = sorted({getattr(kind, "_fields", ()) for kind in kinds}, reverse=True)
    for names in others:
        if set(names) == set(first):
            raise ValueError(f"some have the fields {list(first)}, and others {list(names)}.")
    return first if first and not others else plain_names(width)


def _array_of(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {NoneType}
    if any(map(may_be_missing, kinds)):
        values = [None if is_missing(value) else value for value in values]
        kinds = set(map(type, values)) - {NoneType}
    if not kinds:
        return pa.nulls(len(values))
    if all(issubclass(kind, dict) for kind in kinds):
        return _structs(values)
    if all(issubclass(kind, SEQUENCES) for kind in kinds):
        return _lists(values)
    are_times = any(issubclass(kind, TIMES) for kind in kinds)
    if are_times or len(kinds) > 1:
        _require_one_kind(values)
    return _times(values) if are_times else pa.array(values)


def _structs(dicts: Sequence[dict[str, object] | None]) -> pa.Array:
    filled = [{} if item is None else item for item in dicts]
    names = list(dict.fromkeys(chain.from_iterable(filled)))
    if not names or not all(isinstance(name, str) for name in names):
        return pa.array(dicts)  # Arrow knows what to make of these, or says why not
    fields = [_array_of([item.get(name) for item in filled]) for name in names]
    return pa.StructArray.from_arrays(fields, names, mask=_nones(dicts))


def _lists(lists: Sequence[Collection[object] | None]) -> pa.Array:
    filled = [() if items is None else items for items in lists]
    offsets = pa.array(np.cumsum([0, *map(len, filled)]), pa.int32())
    items = _array_of(list(chain.from_iterable(filled)))
    return pa.ListArray.from_arrays(offsets, items, mask=_nones(lists))


def _nones(values: Sequence[object]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())


def _times(values: Sequence[Any]) -> pa.Array:
    """Left to itself, Arrow would cut nanoseconds, and take the first value's zone for all."""
    present = [value for value in values if value is not None]
    if any(isinstance(value, np.generic) for value in present):
        return pa.array(values)
    if isinstance(present[0], dt.time):
        if present[0].utcoffset() is not None:
            raise ValueError("a time of day in a column cannot have a zone. Give it a date.")
        return pa.array(values)
    kind = dt.timedelta if isinstance(present[0], dt.timedelta) else dt.datetime
    unit = "ns" if any(map(_nanoseconds, present)) else USUAL_TYPES[kind].unit
    if kind is dt.timedelta:
        return pa.array(values, pa.duration(unit))
    by_zone = {str(value.tzinfo): value for value in present}
    zone, *others = {pa.scalar(value).type.tz for value in by_zone.values()}
    return pa.array(values, pa.timestamp(unit, "UTC" if others else zone))


def _nanoseconds(time: dt.datetime | dt.timedelta) -> int:
    """The times of pandas may have nanoseconds beyond their microseconds."""
    return getattr(time, "nanosecond", 0) or getattr(time, "nanoseconds", 0)


def _require_one_kind(values: Sequence[object]) -> None:
    """Arrow would turn the others into the first one's kind: a number into a date, for one."""
    first, *others = sorted({_kind(value) for value in values if value is not None})
    if others:
        raise ValueError(f"one column holds both {first} and {others[0]} values.")


def _kind(value: object) -> str:
    if isinstance(value, (*SEQUENCES, np.ndarray)):
        return "list"
    return "bool" if isinstance(value, bool | np.bool_) else key_kind(value)
