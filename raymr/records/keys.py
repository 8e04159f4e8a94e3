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


class UnusableKeyError(TypeError):
    pass


def canonical(key: Any) -> Any:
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
        if key != (rounded := _to_microseconds(key)):
            return key
        key = rounded
    if isinstance(key, np.generic):
        key = float(key) if isinstance(key, np.floating) else key.item()
    if _is_frozen_dataclass(key):
        canonical(_compared_fields(key))
        return key
    if not isinstance(key, OTHERS):
        raise UnusableKeyError
    return key if key == key else NAN


def _to_microseconds(time: Any) -> Any:
    return time.astype(f"{time.dtype.kind}8[us]")


def _is_frozen_dataclass(key: Any) -> bool:
    options = getattr(type(key), "__dataclass_params__", None)
    return bool(options and options.frozen and options.eq)


def _compared_fields(key: Any) -> tuple[Any, ...]:
    return tuple(getattr(key, field.name) for field in dataclasses.fields(key) if field.compare)


def simplified(key: Any) -> Any:
    """A canonical key in the types that the hash takes. Equal keys stay equal."""
    if type(key) in PLAIN:
        return key
    if isinstance(key, NUMPY_TIMES):
        return _to_microseconds(key).item()
    if isinstance(key, Number | str | bytes | dt.date | dt.time | dt.timedelta):
        return key
    if isinstance(key, tuple):
        return tuple(map(simplified, key))
    if isinstance(key, frozenset):
        return tuple(map(simplified, sorted(key, key=key_order)))
    if isinstance(key, Enum):
        return str(key.name)
    return key.bytes if isinstance(key, UUID) else simplified(canonical(_compared_fields(key)))


def key_order(value: Any) -> tuple[Any, ...]:
    """Sorts values of any mix of types. Text is in key order: whole numbers first, by value."""
    if isinstance(value, str):
        text = str.__str__(value)  # a subclass might compare in its own way
        return (3, int(text)) if text[-1:].isdigit() and _is_whole_number(text) else (4, text)
    if isinstance(value, tuple | list):
        return 9, tuple(map(key_order, value))
    if is_missing(value):
        return (0,)
    if isinstance(value, (*NUMPY_TIMES, np.bool_)):
        own = canonical(value)  # still numpy's if it is finer than Python's times
        return (*key_order(simplified(own)), own) if isinstance(own, np.generic) else key_order(own)
    if isinstance(value, Number):
        return (1, value.real, value.imag) if value == value else (2,)  # type: ignore[attr-defined]
    if isinstance(value, bytes):
        return 5, value
    if isinstance(value, dt.datetime):
        return 7 + (value.utcoffset() is not None), value
    if isinstance(value, dt.date):
        return 6, value
    if isinstance(value, dt.timedelta):
        return 10, value
    if isinstance(value, dt.time):
        return 11 + (value.utcoffset() is not None), value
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


def key_kind(key: Any) -> str:
    """Keys of different kinds are never equal."""
    if isinstance(key, NUMPY_TIMES):
        return key_kind(simplified(key))
    if isinstance(key, tuple):
        return f"({', '.join(map(key_kind, key))})"
    if isinstance(key, dt.datetime | dt.time):
        zone = "naive" if key.utcoffset() is None else "zone-aware"
        return f"{zone} {'time' if isinstance(key, dt.time) else 'datetime'}"
    kinds = {str: "text", bytes: "bytes", Number: "number", dt.date: "date", type(None): "None"}
    kinds |= {dt.timedelta: "timedelta", frozenset: "frozenset"}
    return next((name for kind, name in kinds.items() if isinstance(key, kind)), type(key).__name__)


def _is_whole_number(text: str) -> bool:
    digits = len(text) <= 20 and text.removeprefix("-").isdecimal()
    return digits and str(number := int(text)) == text and -(2**63) <= number < 2**63
