"""The Arrow types that a batch holds, the type in which several meet, and converting to it."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow, doubts, enums, uuids
from raymr.columns.enums import EnumType

types = pa.types
# What a conversion raises for a value that does not fit.
MISFIT = ValueError, TypeError, OverflowError, pa.ArrowException
# Polars has no wider decimals.
MAX_DECIMAL_DIGITS = 38
# The one map from Python's types to Arrow's.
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


def reads_as_text(kind: pa.DataType) -> bool:
    return arrow.is_text(kind) or isinstance(kind, EnumType | pa.UuidType)


def leaves(kind: pa.DataType) -> Iterator[pa.DataType]:
    """The type itself, or all those inside its lists and structs."""
    if not kind.num_fields:
        yield kind
    for place in range(kind.num_fields):
        yield from leaves(kind.field(place).type)


def _with_leaves(field: pa.Field, replace: Callable[[pa.Field], pa.Field]) -> pa.Field:
    kind = field.type
    if types.is_struct(kind) and kind.num_fields:
        return field.with_type(pa.struct(_with_leaves(member, replace) for member in kind))
    if arrow.is_list(kind):
        return field.with_type(list_like(kind, _with_leaves(kind.value_field, replace)))
    return replace(field)


def list_like(kind: pa.DataType, item: pa.Field) -> pa.DataType:
    if types.is_fixed_size_list(kind):
        return pa.list_(item, kind.list_size)
    return pa.large_list(item) if types.is_large_list(kind) else pa.list_(item)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type in which a batch holds such values.

    A slice of a view or of a dictionary keeps the whole of its buffers, so its size says nothing,
    and it would travel whole.
    """
    return _with_leaves(pa.field("", kind), _plain_leaf).type


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema((_with_leaves(field, _plain_leaf) for field in schema), schema.metadata)


def _plain_leaf(field: pa.Field) -> pa.Field:
    kind = field.type
    if enum := enums.listed_enum(field):
        return pa.field(field.name, enum)
    if types.is_dictionary(kind):
        kind = plain_type(kind.value_type)
    elif types.is_decimal32(kind) or types.is_decimal64(kind):
        kind = pa.decimal128(kind.precision, kind.scale)
    elif types.is_string_view(kind):
        kind = pa.large_string()
    elif types.is_binary_view(kind):
        kind = pa.large_binary()
    elif types.is_date64(kind):
        kind = pa.date32()
    return field.with_type(kind)


def plain_table_schema(table: pa.Table) -> pa.Schema:
    return plain_schema(enums.schema_with_categories(table))


def public_schema(schema: pa.Schema) -> pa.Schema:
    """The types that users and other libraries get."""
    return pa.schema((_with_leaves(field, _public_leaf) for field in schema), schema.metadata)


def public_table(table: pa.Table) -> pa.Table:
    return cast_table(table, public_schema(table.schema))


def _public_leaf(field: pa.Field) -> pa.Field:
    if not isinstance(field.type, EnumType):
        return doubts.without_doubt(field)
    return enums.with_categories(field.with_type(enums.ORDERED_DICTIONARY), field.type.categories)


def with_uuids_as_text(kind: pa.DataType) -> pa.DataType:
    def as_text(field: pa.Field) -> pa.Field:
        return field.with_type(pa.large_string()) if field.type == pa.uuid() else field

    return _with_leaves(pa.field("", kind), as_text).type


def with_empty_maps(schema: pa.Schema) -> pa.Schema:
    """Maps take the place of structs without members, which Parquet cannot store."""

    def as_map(field: pa.Field) -> pa.Field:
        if field.type == pa.struct([]):
            return field.with_type(pa.map_(pa.string(), pa.string()))
        return field

    return pa.schema((_with_leaves(field, as_map) for field in schema), schema.metadata)


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    """The narrowest type that holds the values of all. Raises Arrow's error if there is none."""
    return reduce(_common_type_of_two, kinds)


def _common_type_of_two(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if first == second or types.is_null(second):
        return first
    if types.is_null(first):
        return second
    if types.is_struct(first) and types.is_struct(second):
        return pa.struct(_common_fields([first, second]))
    if arrow.is_list(first) and arrow.is_list(second):
        item = pa.field("item", _common_type_of_two(first.value_type, second.value_type))
        return _unified(list_like(first, item), list_like(second, item))
    if reads_as_text(first) and reads_as_text(second):
        return pa.large_string()
    if types.is_timestamp(first) and types.is_timestamp(second) and first.tz and second.tz:
        zone = first.tz if first.tz == second.tz else "UTC"
        return _unified(pa.timestamp(first.unit, zone), pa.timestamp(second.unit, zone))
    if {first, second} == {pa.int64(), pa.uint64()}:
        return pa.uint64()
    kind = _unified(first, second)
    if types.is_decimal256(kind) and not any(map(types.is_decimal256, (first, second))):
        return pa.decimal128(MAX_DECIMAL_DIGITS, kind.scale)
    return kind


def _unified(*kinds: pa.DataType) -> pa.DataType:
    schemas = [pa.schema({"": kind}) for kind in kinds]
    return pa.unify_schemas(schemas, promote_options="permissive").field(0).type


def _common_fields(groups: Iterable[Iterable[pa.Field]]) -> dict[str, pa.DataType]:
    kinds: dict[str, pa.DataType] = {}
    for fields in groups:
        for field in fields:
            earlier = kinds.get(field.name, pa.null())
            try:
                kinds[field.name] = _common_type_of_two(earlier, field.type)
            except pa.ArrowException:
                raise pa.ArrowTypeError(
                    f"{field.name!r} is {earlier} in some, and {field.type} in others"
                ) from None
    return kinds


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """Columns meet by name, and come in the order in which they are first met."""
    distinct = dict.fromkeys(schemas)
    if len(distinct) == 1:
        return schemas[0]
    try:
        return pa.schema(_common_fields(distinct), schemas[0].metadata)
    except pa.ArrowTypeError as error:
        raise InputError(f"The rows do not make one table: {error}. Give it one type.") from None


def empty_table(schema: pa.Schema) -> pa.Table:
    """`Schema.empty_table` fails on an extension type inside a list."""
    return pa.Table.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)


def combine_tables(tables: Sequence[pa.Table]) -> pa.Table:
    schema = common_schema([table.schema for table in tables])
    return pa.concat_tables(cast_table(table, schema) for table in tables)


def cast_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The table with the schema's columns and types. A column that it lacks is null."""
    if table.schema == schema:
        return table
    columns = dict(zip(table.column_names, table.columns, strict=True))
    nulls = pa.chunked_array([pa.nulls(len(table))])
    conformed = [_as_field(columns.get(field.name, nulls), field) for field in schema]
    return pa.Table.from_arrays(conformed, schema=schema)


def _as_field(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    try:
        chunks = [convert_array(chunk, field.type) for chunk in column.chunks]
    except MISFIT as error:
        raise InputError(f"The column {field.name!r} is not all {field.type}: {error}") from None
    return pa.chunked_array(chunks, field.type)


def convert_array(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """The same values in another type. Raises one of `MISFIT` if any would change."""
    source = array.type
    if source == kind:
        return array
    if types.is_null(source):
        return pa.nulls(len(array), kind)
    if types.is_dictionary(source):
        return convert_array(array.dictionary, kind).take(array.indices)
    if types.is_struct(source) and types.is_struct(kind):
        return _convert_struct(array, kind)
    if source == pa.struct([]) and types.is_map(kind):
        return pa.array([None if is_null else [] for is_null in arrow.nulls(array)], kind)
    if arrow.is_list(source) and arrow.is_list(kind):
        return _convert_lists(array, kind)
    return _convert_flat(array, kind)


def _convert_flat(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow's cast, but for enums and UUIDs, whose text it does not know."""
    source = array.type
    if isinstance(source, EnumType):
        if kind == enums.ORDERED_DICTIONARY:
            return enums.to_dictionary(array)
        return convert_array(array.storage, kind)
    if source == pa.uuid() and arrow.is_text(kind):
        return uuids.to_text(array).cast(kind)
    if types.is_integer(source) and types.is_decimal(kind):  # Arrow would judge by the type alone
        return array.cast(pa.decimal256(76, kind.scale)).cast(kind)
    if kind == pa.uuid() and arrow.is_text(source):
        return uuids.from_text(array)
    return enums.from_text(array, kind) if isinstance(kind, EnumType) else array.cast(kind)


def _convert_struct(array: pa.Array, kind: pa.DataType) -> pa.Array:
    members = dict(zip(array.type.names, array.flatten(), strict=True))
    nulls = pa.nulls(len(array))
    children = [convert_array(members.get(field.name, nulls), field.type) for field in kind]
    return pa.Array.from_buffers(kind, len(array), [arrow.validity(array)], children=children)


def _convert_lists(array: pa.Array, kind: pa.DataType) -> pa.Array:
    items = convert_array(array.flatten(), kind.value_type)
    offsets = np.append(0, np.cumsum(arrow.list_sizes(array)))
    buffers = [arrow.validity(array), pa.py_buffer(offsets)]
    large = pa.large_list(kind.value_field)
    return pa.Array.from_buffers(large, len(array), buffers, children=[items]).cast(kind)
