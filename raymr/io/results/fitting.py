"""How new rows meet the columns of a table that is there already."""

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.row import plain_names
from raymr.columns.types import common_type, list_like, reads_as_text
from raymr.io.results.written_columns import number_or_text
from raymr.io.storage.manifest import Manifest

types = pa.types


class MisfitError(Exception):
    """Values of one type cannot be stored as another."""


def fitted_schema(name: str, table: Manifest, rows: pa.Schema) -> pa.Schema:
    """The table's columns in their order and types, and then any that only the rows have."""
    given = dict(zip(rows.names, rows.types, strict=True))
    if len(table.columns) == len(rows) and all(map(_are_made_up, (table.columns, rows.names))):
        given = dict(zip(table.columns, rows.types, strict=True))
    if given.keys().isdisjoint(table.columns):
        raise InputError(
            f"{name} has the columns {table.columns!r:.200}, and the new rows {rows.names!r:.200}. "
            "Columns meet by name, so rename them."
        )
    if lacking := [key for key in table.partition_by if key not in given]:
        raise InputError(f"{name} is partitioned by {lacking[0]!r}, which the new rows lack.")
    stored = table.types_by_name
    fields = {
        column: fitted_type(name, table, column, given.get(column, pa.null()))
        if column in stored
        else given.get(column, pa.null())
        for column in dict.fromkeys([*table.columns, *given])
    }
    return pa.schema(fields)


def _are_made_up(names: list[str]) -> bool:
    return tuple(names) in (plain_names(len(names)), plain_names(len(names), pairs=False))


def fitted_type(name: str, table: Manifest, column: str, given: pa.DataType) -> pa.DataType:
    """The type in which to write such values to this column."""
    stored = table.types_by_name[column]
    if table.is_hadoop_text and stored == number_or_text(given) and not types.is_null(given):
        return given  # a list or a date, say, is only text in such a table
    try:
        return _fitted(stored, given)
    except MisfitError:
        raise InputError(
            f"The column {column!r} is {stored} in {name}, but {given} in the new rows. "
            "Cast it with with_columns, or write a new table with the type that you want."
        ) from None


def _fitted(stored: pa.DataType, given: pa.DataType) -> pa.DataType:
    """A table keeps its types, since other tools want one for all its files. It only fills gaps."""
    if stored == given or types.is_null(given):
        return stored
    if types.is_null(stored):
        return given
    if arrow.is_list(stored) and arrow.is_list(given):
        item = _fitted(stored.value_type, given.value_type)
        return list_like(stored, stored.value_field.with_type(item))
    if types.is_map(stored) and types.is_map(given):
        keys = _fitted(stored.key_type, given.key_type)
        return pa.map_(keys, _fitted(stored.item_type, given.item_type))
    if types.is_struct(stored) and types.is_struct(given):
        members = {field.name: field for field in stored}
        for field in given:
            earlier = members.get(field.name, field)
            members[field.name] = earlier.with_type(_fitted(earlier.type, field.type))
        return pa.struct(members.values())
    if _converts(given, stored):
        return stored
    raise MisfitError


def _converts(given: pa.DataType, stored: pa.DataType) -> bool:
    """Whether the cast is one that keeps each value, or else fails."""
    if types.is_integer(given):
        return types.is_integer(stored) or types.is_floating(stored) or types.is_decimal(stored)
    if types.is_floating(given):
        return types.is_floating(stored) and common_type([given, stored]) == stored
    if types.is_timestamp(given):
        return types.is_timestamp(stored) and bool(given.tz) == bool(stored.tz)
    families = reads_as_text, arrow.is_bytes, types.is_decimal, types.is_time, types.is_duration
    return any(belongs(given) and belongs(stored) for belongs in families)
