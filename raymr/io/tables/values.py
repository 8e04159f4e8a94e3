"""Text as values of a given type. It undoes `results/cells.py`, and takes ISO dates and times."""

import base64
import datetime as dt
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, Self, TypeVar
from uuid import UUID

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.enums import EnumType
from raymr.columns.numbers import format_numbers
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT, convert_array, reads_as_text

types = pa.types
LIST_ITEM = re.compile(rb'"((?:[^"]|"")*)",|([^,]*),')
DURATION = re.compile(r"(?:(-?\d+) days?,? )?\+?(\d+):(\d\d):(\d\d)(?:\.(\d{1,9}))?")
ZONE = r"[T ].*(Z|[+-]\d\d(:?\d\d)?)$"


class Sliceable(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Self: ...


S = TypeVar("S", bound=Sliceable)


class IntegerText(str):
    """A number in JSON, as it was written."""

    __slots__ = ()


class FractionText(str):
    __slots__ = ()


json_with_digits = json.JSONDecoder(
    parse_int=IntegerText, parse_float=FractionText, parse_constant=FractionText
).decode


def parse_as(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Nulls stay null. It raises one of `MISFIT` if any text is no such value."""
    if text.type == kind:
        return text
    if types.is_null(kind) and text.null_count == len(text):
        return pa.nulls(len(text))
    if isinstance(kind, pa.BaseExtensionType):
        return _extension_values(text, kind)
    if arrow.is_bytes(kind):
        return text.cast(pa.large_binary()).cast(kind)
    if types.is_integer(kind):
        return _integers(text, kind)
    if types.is_floating(kind):
        return _floats(text, kind)
    if types.is_temporal(kind):
        return _times(text, kind)
    if arrow.is_list(kind):
        return _lists(list(map(_items, text.cast(pa.large_binary()).to_pylist())), kind, _of_bytes)
    if types.is_nested(kind):
        return from_json([cell and json_with_digits(cell) for cell in text.to_pylist()], kind)
    return text.cast(kind)


def from_json(values: list[Any], kind: pa.DataType) -> pa.Array:
    """What `json_with_digits` gave. A value that should be text becomes the JSON that it was."""
    if isinstance(kind, pa.BaseExtensionType) and not reads_as_text(kind):
        return pa.ExtensionArray.from_storage(kind, from_json(values, kind.storage_type))
    if types.is_struct(kind):
        dicts = [{} if item is None else dict(**item) for item in values]
        fields = [from_json([item.get(field.name) for item in dicts], field.type) for field in kind]
        if not fields:
            return pa.array([item and {} for item in values], kind)
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=_nones(values))
    if types.is_map(kind):  # which may also be written as the list of its entries
        key, value = kind.key_field.name, kind.item_field.name
        values = [
            [{key: k, value: v} for k, v in item.items()] if type(item) is dict else item
            for item in values
        ]
    if arrow.is_list(kind) or types.is_map(kind):
        return _lists(values, kind, from_json)
    if arrow.is_bytes(kind):
        return pa.array([text and base64.b64decode(text, validate=True) for text in values], kind)
    texts = [
        value if value is None or isinstance(value, str) else _dump_json(value) for value in values
    ]
    return parse_as(pa.array(texts, pa.large_string()), kind)


def _dump_json(value: object) -> str:
    if type(value) is dict:
        members = (f"{_dump_json(key)}: {_dump_json(member)}" for key, member in value.items())
        return f"{{{', '.join(members)}}}"
    if type(value) is list:
        return f"[{', '.join(map(_dump_json, value))}]"
    if isinstance(value, IntegerText | FractionText):
        return value
    return json.dumps(value, ensure_ascii=False)


def are_plain_integers(column: pa.Array) -> bool:
    """Whether the values need not pass through text to become a built-in job's keys."""
    return types.is_integer(column.type) and column.type != pa.uint64() and not column.null_count


def as_names(column: pa.Array) -> Texts:
    """Values as a built-in job's keys. pandas makes floats of the ids in a column with gaps."""
    if not types.is_floating(column.type):
        return Texts.from_arrow(column)
    values = arrow.to_numpy(column).astype(np.float64)
    whole = np.flatnonzero(
        (values == np.trunc(values)) & (np.abs(values) < 2**63) & ~arrow.nulls(column)
    )
    names = Texts.from_arrow(column).patched(whole, format_numbers(values[whole].astype(np.int64)))
    return Texts(names.data, names.starts, np.where(np.isnan(values), names.starts, names.ends))


def misfits(convert: Callable[[S], object], values: S, first: int = 0) -> Iterator[int]:
    """The places of the values that `convert` fails on, found by halving."""
    try:
        convert(values)
    except MISFIT:
        half = len(values) // 2
        if not half:
            yield first
            return
        yield from misfits(convert, values[:half], first)
        yield from misfits(convert, values[half:], first + half)


def _extension_values(text: pa.Array, kind: pa.BaseExtensionType) -> pa.Array:
    if kind == pa.uuid():
        return pa.array(map(_uuid_bytes, text.cast(pa.large_binary()).to_pylist()), kind)
    if isinstance(kind, EnumType):
        return convert_array(text, kind)
    return pa.ExtensionArray.from_storage(kind, parse_as(text, kind.storage_type))


def _uuid_bytes(text: bytes | None) -> bytes | None:
    """Results that raymr 0.2 wrote hold the 16 bytes themselves, or in JSON their Base64."""
    if text is None or len(text) == 16:
        return text
    return base64.b64decode(text, validate=True) if len(text) == 24 else UUID(text.decode()).bytes


def _integers(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow takes `0xFF` too, and wraps it, but refuses `+7` and `7.0`."""
    from pyarrow import compute

    if not compute.all(
        compute.match_substring_regex(text, r"^[+-]?\d+(\.0*)?$"), min_count=0
    ).as_py():
        raise ValueError("not all whole numbers")
    return compute.replace_substring_regex(text, r"^\+|\.0*$", "").cast(kind)


def _floats(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow takes `nan(anything)` too."""
    floats = text.cast(kind)
    rows = np.flatnonzero(np.isnan(arrow.to_numpy(floats)) & ~arrow.nulls(floats))
    if len(rows) and Texts.from_arrow(text)[rows].holds(b"(").any():
        raise ValueError("not all numbers")
    return floats


def _times(text: pa.Array, kind: pa.DataType) -> pa.Array:
    if types.is_timestamp(kind) and kind.unit in ("s", "ms"):  # Python always writes six digits
        return parse_as(text, pa.timestamp("us", kind.tz)).cast(kind)
    if types.is_timestamp(kind) and not kind.tz:
        return _naive_times(text, kind)
    if types.is_time(kind):
        from pyarrow import compute

        on_a_day = compute.replace_substring_regex(text, "^(.)", r"1970-01-01 \1")
        return parse_as(on_a_day, pa.timestamp(kind.unit)).cast(kind)
    if types.is_duration(kind):
        return pa.array([cell and _ticks(cell, kind.unit) for cell in text.to_pylist()], kind)
    return text.cast(kind)


def _naive_times(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """A time that names its zone becomes the time in UTC."""
    from pyarrow import compute

    if kind.unit == "us":  # as Python does with the nanoseconds that Go writes
        text = compute.replace_substring_regex(text, r"(\.\d{6})\d+", r"\1")
    zoned = compute.match_substring_regex(text, ZONE)
    if not compute.any(zoned).as_py():
        return text.cast(kind)
    in_utc = compute.if_else(zoned, text, None).cast(pa.timestamp(kind.unit, "UTC")).cast(kind)
    return compute.coalesce(in_utc, compute.if_else(zoned, None, text).cast(kind))


def _ticks(text: str, unit: str) -> int:
    if not (match := DURATION.fullmatch(text)):
        raise ValueError(text)
    days, hours, minutes, seconds = (int(number or 0) for number in match.groups()[:4])
    whole = dt.timedelta(days, seconds, minutes=minutes, hours=hours) // dt.timedelta(seconds=1)
    nanoseconds = whole * 10**9 + int((match[5] or "").ljust(9, "0"))
    ticks, rest = divmod(nanoseconds, {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[unit])
    if rest:
        raise ValueError(text)
    return ticks


def _items(cell: bytes | None) -> list[bytes | None] | None:
    """A last item that is null has a comma after it, or a list of one null would look empty."""
    if not cell:
        return None if cell is None else []
    return [
        item[2] or None if item[1] is None else item[1].replace(b'""', b'"')
        for item in LIST_ITEM.finditer(cell.removesuffix(b",") + b",")
    ]


def _of_bytes(items: list[bytes | None], kind: pa.DataType) -> pa.Array:
    return parse_as(pa.array(items, pa.large_binary()).view(pa.large_string()), kind)


def _lists(lists: list[Any], kind: pa.DataType, convert: Callable[..., pa.Array]) -> pa.Array:
    if not {list, type(None)}.issuperset(map(type, lists)):
        raise TypeError("not all lists")
    offsets = pa.array(np.cumsum([0, *(len(items or ()) for items in lists)]), pa.int32())
    flat = convert([item for items in lists for item in items or ()], kind.field(0).type)
    array = pa.ListArray.from_arrays(offsets, flat, pa.list_(kind.field(0)), mask=_nones(lists))
    return array.view(kind) if types.is_map(kind) else array.cast(kind)


def _nones(values: Iterable[object]) -> pa.Array:
    return pa.array([value is None for value in values], pa.bool_())
