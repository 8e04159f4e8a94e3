"""Tuples and dicts, whose fields are columns."""

import numpy as np

from raymr.records.translate.merging import side_by_side
from raymr.records.translate.values import Bools, Constant, Dicts, Lists, Tuples, Value


def field_at(tuples: Tuples, index: int) -> Value | None:
    width = len(tuples.fields)
    return tuples.fields[index] if -width <= index < width else None


def some_fields(tuples: Tuples, start: int | None, stop: int | None, step: None) -> Tuples | None:
    fields = tuples.fields[start:stop]
    return Tuples(fields) if fields else None


def named_field(tuples: Tuples, name: str) -> Value | None:
    names = getattr(tuples.cls, "_fields", ())
    is_field = name in names and not name.startswith("_")
    return tuples.fields[names.index(name)] if is_field else None


def width(value: Tuples | Dicts) -> Constant:
    return Constant(len(value.fields if isinstance(value, Tuples) else value.keys), len(value))


def is_filled(value: Tuples | Dicts) -> Bools:
    return Bools(np.ones(len(value), bool))


def concatenate(left: Tuples, right: Tuples) -> Tuples:
    return Tuples([*left.fields, *right.fields])


def to_tuple(tuples: Tuples) -> Tuples:
    return Tuples(tuples.fields)


def to_list(tuples: Tuples) -> Lists:
    return side_by_side(len(tuples), tuples.fields)


def value_of(dicts: Dicts, key: str) -> Value | None:
    return dicts.values.fields[dicts.keys.index(key)] if key in dicts.keys else None


def value_or(dicts: Dicts, key: str, default: Value | None = None, /) -> Value:
    found = value_of(dicts, key) if key in dicts.keys else default
    return Constant(None, len(dicts)) if found is None else found


def has_key(dicts: Dicts, key: str) -> Constant:
    return Constant(key in dicts.keys, len(dicts))
