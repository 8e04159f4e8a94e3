"""Users' keys. Those that are equal in Python meet, in every process."""

import dataclasses
import datetime as dt
from enum import Enum
from numbers import Number
from typing import Any
from uuid import UUID

import numpy as np

from raymr.columns.missing import NUMPY_TIMES, is_missing

NAN = float("nan")
PLAIN = {str, int, bytes, bool, type(None), dt.date}
OTHERS = Number, str, bytes, dt.date, dt.time, dt.timedelta, Enum, UUID
ALLOWED = (
    "Keys are None, bools, numbers, text, bytes, dates, times, timedeltas, enums and UUIDs, "
    "and tuples, frozensets and frozen dataclasses of those."
)
KIND_NAMES: dict[type, str] = {
    str: "text",
    bytes: "bytes",
    Number: "number",
    dt.date: "date",
    type(None): "None",
    dt.timedelta: "timedelta",
    frozenset: "frozenset",
}


class UnusableKeyError(TypeError):
    pass


def canonical(key: object) -> object:
    """The key without numpy types, and with one and the same object for every NaN."""
    if type(key) in PLAIN:
        return key
    if isinstance(key, tuple):
        parts = tuple(map(canonical, key))
        return key._make(parts) if hasattr(key, "_make") else parts
    if isinstance(key, frozenset):
        return frozenset(map(canonical, key))
    if is_missing(key):
        return None
    if isinstance(key, NUMPY_TIMES) and isinstance(key.item(), int):
        rounded = _to_microseconds(key)
        if key != rounded:  # Python's times cannot hold it
            return key
        key = rounded
    if isinstance(key, np.generic):
        key = float(key) if isinstance(key, np.floating) else key.item()
    if _is_frozen_dataclass(key):
        canonical(_compared_fields(key))  # raises if a field is unusable
        return key
    if not isinstance(key, OTHERS):
        raise UnusableKeyError
    return key if key == key else NAN


def _to_microseconds(time: np.datetime64 | np.timedelta64) -> np.generic:
    return time.astype(f"{time.dtype.kind}8[us]")


def _is_frozen_dataclass(key: object) -> bool:
    options = getattr(type(key), "__dataclass_params__", None)
    return bool(options and options.frozen and options.eq)


def _compared_fields(key: Any) -> tuple[object, ...]:  # noqa: ANN401
    return tuple(getattr(key, field.name) for field in dataclasses.fields(key) if field.compare)


def simplify_key(key: object) -> object:
    """A canonical key in the types that the hash takes. Equal keys stay equal."""
    if type(key) in PLAIN:
        return key
    if isinstance(key, NUMPY_TIMES):
        return _to_microseconds(key).item()
    if isinstance(key, Number | str | bytes | dt.date | dt.time | dt.timedelta):
        return key
    if isinstance(key, tuple):
        return tuple(map(simplify_key, key))
    if isinstance(key, frozenset):
        return tuple(map(simplify_key, sorted(key, key=key_order)))
    if isinstance(key, Enum):
        return str(key.name)
    return key.bytes if isinstance(key, UUID) else simplify_key(canonical(_compared_fields(key)))


def key_order(value: object) -> tuple[object, ...]:  # noqa: C901
    """Sorts values of any mix of types. Text is in key order: whole numbers first, by value.

    The first item ranks the value's type, so the others are compared only within one type.
    """
    if isinstance(value, str):
        text = str.__str__(value)  # a subclass might compare in its own way
        return (3, int(text)) if text[-1:].isdigit() and _is_whole_number(text) else (4, text)
    if isinstance(value, tuple | list):
        return 9, tuple(map(key_order, value))
    if is_missing(value):
        return (0,)
    if isinstance(value, (*NUMPY_TIMES, np.bool_)):
        plain = canonical(value)
        if isinstance(plain, np.generic):  # it is finer than Python's times
            return *key_order(simplify_key(plain)), plain
        return key_order(plain)
    if isinstance(value, Number):
        return (1, value.real, value.imag) if value == value else (2,)  # type: ignore[attr-defined]
    if isinstance(value, bytes):
        return 5, value
    if isinstance(value, dt.datetime):
        return (7 if value.utcoffset() is None else 8), value
    if isinstance(value, dt.date):
        return 6, value
    if isinstance(value, dt.timedelta):
        return 10, value
    if isinstance(value, dt.time):
        return (11 if value.utcoffset() is None else 12), value
    if isinstance(value, set | frozenset):
        return 13, tuple(sorted(map(key_order, value)))
    if _is_frozen_dataclass(value):
        return (
            14,
            type(value).__module__,
            type(value).__qualname__,
            key_order(_compared_fields(value)),
        )
    if isinstance(value, Enum):
        return 15, type(value).__module__, type(value).__qualname__, value.name or str(value.value)
    return 16, repr(value)


def key_kind(key: object) -> str:
    """Keys of different kinds are never equal."""
    if isinstance(key, NUMPY_TIMES):
        return key_kind(simplify_key(key))
    if isinstance(key, tuple):
        return f"({', '.join(map(key_kind, key))})"
    if isinstance(key, dt.datetime | dt.time):
        zone = "naive" if key.utcoffset() is None else "zone-aware"
        return f"{zone} {'time' if isinstance(key, dt.time) else 'datetime'}"
    for kind, name in KIND_NAMES.items():
        if isinstance(key, kind):
            return name
    return type(key).__name__


def _is_whole_number(text: str) -> bool:
    """Whether it is a 64-bit integer, written as Python would write it."""
    if len(text) > 20 or not text.removeprefix("-").isdecimal():
        return False
    number = int(text)
    return str(number) == text and -(2**63) <= number < 2**63
