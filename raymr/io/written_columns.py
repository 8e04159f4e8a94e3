"""The names and types of a result's columns, as the tasks that write it find them."""

from collections.abc import Sequence
from numbers import Integral, Real
from types import NoneType
from typing import Any

import pyarrow as pa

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
        return [
            str(kind) if kind in (pa.int64(), pa.float64()) else "string" for kind in schema.types
        ]
    if len(set(map(len, tally.seen[TYPES]))) != 1:
        return None
    found = (frozenset().union(*kinds) for kinds in zip(*tally.seen[TYPES], strict=True))
    order = ["string", "double", "int64"]
    return [min(kinds, key=order.index, default="string") for kinds in found] or None


def common_schema(schemas: Any) -> pa.Schema:
    try:
        return pa.unify_schemas(sorted(schemas, key=str), promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The rows do not make one table: {error}") from None
