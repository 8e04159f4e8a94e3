"""The names and types of a result's columns, as the tasks that write it find them."""

from collections.abc import Sequence
from numbers import Integral, Real
from types import NoneType
from typing import Any

import pyarrow as pa

from raymr.columns.texts import count_bytes
from raymr.engine.compiled import Array
from raymr.engine.context import Tally, current
from raymr.engine.errors import InputError

NAMES, TYPES, QUOTES = "written names", "written types", "written quotes"


def note_records(records: Sequence[Any], names: Sequence[str]) -> None:
    tally = current().tally
    tally.see(NAMES, tuple(names))
    rows = records if isinstance(records[0], tuple) else [(record,) for record in records]
    try:
        columns = [frozenset(map(type, column)) for column in zip(*rows, strict=True)]
    except (TypeError, ValueError):  # they are no table
        columns = []
    lines = rows is not records and any(isinstance(r, str) and "\t" in r for r in records)
    tally.see(TYPES, () if lines else tuple(map(_type_names, columns)))


def note_table(schema: pa.Schema, names: Sequence[str]) -> None:
    tally = current().tally
    tally.see(NAMES, tuple(names))
    kinds = ([] if pa.types.is_null(kind) else [_type_name(kind)] for kind in schema.types)
    tally.see(TYPES, tuple(map(frozenset, kinds)))


def note_lines(text: Array) -> None:
    """Lines with tabs are read back as several columns."""
    current().tally.see(TYPES, () if count_bytes(text, b"\t") else (frozenset(["string"]),))


def _type_name(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "uint64" if kind == pa.uint64() else "int64"
    return "double" if pa.types.is_floating(kind) else "string"


def _type_names(kinds: frozenset[type]) -> frozenset[str]:
    return frozenset(
        "string"
        if kind is bool or not issubclass(kind, Real)
        else "int64"
        if issubclass(kind, Integral)
        else "double"
        for kind in kinds - {NoneType}
    )


def names_seen(tally: Tally) -> list[str]:
    """Text has only positions, so tables whose columns differ cannot share a result."""
    first, *others = sorted(tally.seen[NAMES] - {()}) or [()]
    if others:
        raise InputError(
            f"Some rows have the columns {list(first)} and others {list(others[0])}. "
            "Select the same columns, in the same order, before writing."
        )
    return list(first)


def types_seen(tally: Tally, schema: pa.Schema) -> list[str] | None:
    """Each column as `int64`, `double` or `string`, if the rows make a table."""
    if schema.names:
        return list(map(_type_name, schema.types))
    if len(set(map(len, tally.seen[TYPES]))) != 1:
        return None
    found = (frozenset().union(*kinds) for kinds in zip(*tally.seen[TYPES], strict=True))
    order = ["string", "double", "uint64", "int64"]
    return [min(kinds, key=order.index, default="string") for kinds in found] or None


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    try:
        return pa.unify_schemas(list(dict.fromkeys(schemas)), promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The rows do not make one table: {error}") from None
