"""Python records as an Arrow table, with every value as it was."""

import datetime as dt
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns.row import plain_names
from raymr.engine.errors import InputError
from raymr.records.keys import key_kind

SEQUENCES = list, tuple, set


def table_of(records: list[Any]) -> pa.Table:
    """Dicts name their columns. Pairs are `key` and `value`; other tuples are numbered."""
    kinds = set(map(type, records))
    try:
        if kinds == {dict}:
            return pa.Table.from_struct_array(_column(records))
        if not all(issubclass(kind, tuple) for kind in kinds) or not any(records):
            return pa.table({"value": _column(records)})
        columns = list(map(_column, zip(*records, strict=True)))
        named, *others = {getattr(kind, "_fields", None) for kind in kinds}
        names = named if named and not others else plain_names(len(columns))
        return pa.table(dict(zip(names, columns, strict=True)))
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InputError(f"Records like {records[0]!r:.80} make no table: {error}") from None


def _column(values: Sequence[Any]) -> pa.Array:
    _require_one_kind(values)
    return pa.array(values)


def _require_one_kind(values: Sequence[Any]) -> None:
    """Arrow would turn the others into the first one's kind: a number into a date, for one."""
    types = set(map(type, values)) - {type(None)}
    if types == {dict}:
        dicts = list(filter(None, values))
        for name in set(chain.from_iterable(dicts)):
            _require_one_kind([own.get(name) for own in dicts])
    elif all(issubclass(kind, SEQUENCES) for kind in types):
        if items := list(chain.from_iterable(filter(None, values))):
            _require_one_kind(items)
    elif len(types) > 1 or issubclass(types.pop(), dt.datetime):
        first, *others = sorted({_kind(value) for value in values if value is not None})
        if others:
            raise ValueError(f"one column holds both {first} and {others[0]} values.")


def _kind(value: Any) -> str:
    if isinstance(value, (*SEQUENCES, np.ndarray)):
        return "list"
    return "bool" if isinstance(value, bool | np.bool_) else key_kind(value)
