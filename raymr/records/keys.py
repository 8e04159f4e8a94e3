"""Users' keys. Those that are equal in Python meet, in every process."""

import datetime as dt
from numbers import Number
from typing import Any

import numpy as np

NAN = float("nan")
PLAIN = {str, int, bytes, bool, type(None), dt.date}
ALLOWED = "Keys are None, bools, numbers, text, bytes, dates, times, and tuples of those."


class UnusableKeyError(TypeError):
    pass


def canonical(key: Any) -> Any:
    """The key without numpy types, and with one and the same object for every NaN."""
    if type(key) in PLAIN:
        return key
    if isinstance(key, tuple):
        parts = tuple(map(canonical, key))
        return key._make(parts) if hasattr(key, "_make") else parts
    if isinstance(key, np.datetime64) and isinstance(key.item(), int):
        key = key.astype("datetime64[us]")
    if isinstance(key, np.generic):
        key = float(key) if isinstance(key, np.floating) else key.item()
    if key is not None and not isinstance(
        key, Number | str | bytes | dt.date | dt.time | dt.timedelta
    ):
        raise UnusableKeyError
    return key if key == key else NAN


def key_order(value: Any) -> tuple[Any, ...]:
    """Sorts values of any mix of types. Text is in key order: whole numbers first, by value."""
    if isinstance(value, str):
        return (3, int(value)) if value[-1:].isdigit() and _is_whole_number(value) else (4, value)
    if isinstance(value, tuple | list):
        return 9, tuple(map(key_order, value))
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
    return (0,) if value is None else (13, repr(value))


def key_kind(key: Any) -> Any:
    """Keys of different kinds are never equal."""
    if isinstance(key, tuple):
        return f"({', '.join(map(key_kind, key))})"
    kinds = {str: "text", bytes: "bytes", Number: "number", dt.date: "date"}
    kinds |= {dt.time: "time of day", dt.timedelta: "duration"}
    return next((name for kind, name in kinds.items() if isinstance(key, kind)), "None")


def _is_whole_number(text: str) -> bool:
    digits = len(text) <= 20 and text.removeprefix("-").isdecimal()
    return digits and str(number := int(text)) == text and -(2**63) <= number < 2**63
