"""The types in which Delta Lake stores Arrow's."""

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.types import reads_as_text

types = pa.types
# Delta has no unsigned integers, no short floats, and no type for a column without values.
WIDER = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.null(): pa.string(),
}


def delta_type(column: str, kind: pa.DataType) -> pa.DataType:
    if reads_as_text(kind):
        return pa.string()
    if arrow.is_bytes(kind):
        return pa.binary()
    if types.is_timestamp(kind):
        return pa.timestamp("us", "UTC" if kind.tz else None)
    if arrow.is_list(kind):
        return pa.list_(_member(column, kind.value_field).with_name("element"))
    if types.is_map(kind):
        return pa.map_(delta_type(column, kind.key_type), _member(column, kind.item_field))
    if types.is_struct(kind) and kind.num_fields:
        return pa.struct(_member(column, field) for field in kind)
    if kind in WIDER:
        return WIDER[kind]
    is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_decimal128(kind)
    if is_number or kind in (pa.bool_(), pa.date32()):
        return kind
    raise InputError(
        f"Delta Lake has no type for {kind}, which the column {column!r} holds. "
        "Cast it with with_columns."
    )


def _member(column: str, field: pa.Field) -> pa.Field:
    return pa.field(field.name, delta_type(column, field.type), field.nullable)
