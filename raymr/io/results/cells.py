"""A table's values as the text of their fields, just as Python would print them."""

import base64
import dataclasses
import datetime as dt
import json
import re
import sys
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.missing import is_missing
from raymr.columns.numbers import EXPONENT_FROM, format_numbers
from raymr.columns.texts import Texts
from raymr.columns.types import reads_as_text
from raymr.kernels.compiled import Array

types = pa.types
BOOLEANS = Texts.from_bytes([b"False", b"True"])
# Below this, Python writes a float with an exponent.
EXPONENT_BELOW = 1e-4
PRINTED_AS_THEY_ARE = int, float, str, dt.date, np.number


def format_value(value: object) -> str:
    if is_missing(value):
        return ""
    if isinstance(value, PRINTED_AS_THEY_ARE):
        return str(value)
    # An array's own text would leave out the middle of a long one.
    if hasattr(value, "tolist") and not isinstance(value, np.generic):
        return format_value(value.tolist())
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, dict):
        return as_json(value)
    if isinstance(value, Iterator):
        raise InputError(f"A record holds the iterator {value!r}. Yield list(...) of it instead.")
    if isinstance(value, list | tuple | set | frozenset):
        items = map(format_value, value)
        ordered = sorted(items) if isinstance(value, set | frozenset) else items
        return ",".join(quote(item) if re.search("[,\t\r\n]", item) else item for item in ordered)
    with np.printoptions(threshold=sys.maxsize):  # for an array inside another object
        return str(value)


def as_json(value: object) -> str:
    try:
        return _encoder.encode(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{value!r:.80} cannot be written as JSON: {error}") from None


def _for_json(value: object) -> object:
    if is_missing(value):
        return None
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=format_value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return format_value(value)


_encoder = json.JSONEncoder(ensure_ascii=False, default=_for_json)


def quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def format_array(array: pa.Array) -> Texts:
    """`format_value` for each value. The common types take no Python for that."""
    texts = _format_ignoring_nulls(array)
    if not array.null_count:
        return texts
    return Texts(texts.data, texts.starts, np.where(arrow.nulls(array), texts.starts, texts.ends))


def _format_ignoring_nulls(array: pa.Array) -> Texts:
    kind = array.type
    if arrow.is_text(kind) or arrow.is_bytes(kind):
        return Texts.of_bytes(array)
    if reads_as_text(kind):
        return Texts.from_arrow(array)
    if types.is_signed_integer(kind):
        return format_numbers(arrow.to_numpy(array))
    if types.is_boolean(kind):
        return BOOLEANS[arrow.to_numpy(array).astype(np.int64)]
    if types.is_floating(kind):
        return _format_floats(arrow.to_numpy(array).astype(np.float64))
    if types.is_integer(kind) or types.is_date(kind) or types.is_decimal(kind):
        return Texts.from_arrow(array)
    if types.is_timestamp(kind) or types.is_time(kind):
        return _format_times(array)
    return _format_in_python(arrow.to_list(array))


def _format_in_python(values: Iterable[object]) -> Texts:
    return Texts.from_bytes(
        format_value(value).encode(errors="surrogateescape") for value in values
    )


def _format_floats(values: Array) -> Texts:
    """Arrow and Python differ only in when and how they write an exponent."""
    texts = format_numbers(values)
    sizes = np.abs(values)
    odd = np.flatnonzero((sizes >= EXPONENT_FROM) | ((sizes < EXPONENT_BELOW) & (sizes > 0)))
    return texts.patched(odd, _format_in_python(values[odd].tolist())) if len(odd) else texts


def _format_times(array: pa.Array) -> Texts:
    from pyarrow import compute

    kind = array.type
    unit = "ns" if kind.unit == "ns" else "us"
    if types.is_time(kind):
        text = array.cast(pa.time64(unit)).cast(pa.large_string())
    elif kind.tz:
        text = _format_zoned(array.cast(pa.timestamp(unit, kind.tz)))
    else:
        text = array.cast(pa.timestamp(unit)).cast(pa.large_string())
    if unit == "ns":
        text = compute.replace_substring_regex(text, r"(\.\d{6})000", r"\1")
    return Texts.from_arrow(compute.replace_substring_regex(text, r"\.000000($|[+-])", r"\1"))


def _format_zoned(array: pa.Array) -> pa.Array:
    """Old offsets have seconds, which Arrow drops. So times with such an offset are in UTC."""
    from pyarrow import compute

    pattern = "%Y-%m-%d %H:%M:%S%Ez"
    in_utc = array.cast(pa.timestamp(array.type.unit, "UTC"))
    text = compute.strftime(array, pattern)
    offsets = arrow.to_numpy(compute.local_timestamp(array)) - arrow.to_numpy(array)
    minute = 60 * 10**9 if array.type.unit == "ns" else 60 * 10**6
    has_seconds = offsets % minute != 0
    if not has_seconds.any():
        return text
    return compute.if_else(has_seconds, compute.strftime(in_utc, pattern), text)
