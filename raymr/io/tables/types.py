"""Columns' types: those that users name, and one for each column over all of a table's files."""

import datetime as dt
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from raymr.columns.types import common_type, plain_type
from raymr.engine.errors import InputError

USUAL_TYPES: dict[type, pa.DataType] = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    bytes: pa.binary(),
    dt.date: pa.date32(),
    dt.datetime: pa.timestamp("us"),
    dt.time: pa.time64("us"),
    dt.timedelta: pa.duration("us"),
}
USUAL_NAMES = {kind.__name__: own for kind, own in USUAL_TYPES.items()}
USUAL_NAMES |= {"text": pa.string(), "integer": pa.int64(), "timestamp": pa.timestamp("us")}


def arrow_type(name: str, kind: Any) -> pa.DataType:
    """Arrow's own "float" has 32 bits, which nobody means."""
    usual = (
        USUAL_NAMES.get(kind)
        if isinstance(kind, str)
        else isinstance(kind, type) and USUAL_TYPES.get(kind)
    )
    try:
        return usual if isinstance(usual, pa.DataType) else plain_type(pa.field(name, kind).type)
    except (TypeError, ValueError):
        raise InputError(
            f"types= has {kind!r} for {name!r}. Give a type such as str, int or 'date', or Arrow's."
        ) from None


def common_types(found: Iterable[tuple[str, pa.Schema]]) -> dict[str, pa.DataType]:
    """From the columns of each file, by its name. Numbers widen, and structs gain fields."""
    types: dict[str, pa.DataType] = {}
    first_files: dict[str, str] = {}
    for file, schema in found:
        for name, kind in zip(schema.names, schema.types, strict=True):
            if (earlier := types.setdefault(name, kind)) != kind:
                try:
                    types[name] = common_type([earlier, kind])
                except pa.ArrowException:
                    raise InputError(
                        f"The column {name!r} is {earlier} in {first_files[name]}, but {kind} in "
                        f"{file}. {advice(name)}"
                    ) from None
            if kind != pa.null():
                first_files.setdefault(name, file)
    return types


def advice(name: str, kind: str = "str") -> str:
    return f"Name its type, such as types={{{name!r}: {kind}}}."
