"""A table's one schema: from the types that users name, that files state, and that are guessed."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.batch import Batch, concat_columns
from raymr.columns.coded import Coded
from raymr.columns.column import Column
from raymr.columns.types import MISFIT, USUAL_TYPES, common_type, convert_array, plain_type
from raymr.engine.chunks import resized
from raymr.engine.context import current, memory
from raymr.io.tables.values import parse_as

Types = Mapping[str, pa.DataType]

USUAL_NAMES = {python_type.__name__: kind for python_type, kind in USUAL_TYPES.items()}
USUAL_NAMES |= {"text": pa.string(), "integer": pa.int64(), "timestamp": pa.timestamp("us")}


def arrow_type(name: str, kind: object) -> pa.DataType:
    """Arrow's own "float" has 32 bits, which nobody means."""
    if isinstance(kind, str) and kind in USUAL_NAMES:
        return USUAL_NAMES[kind]
    if isinstance(kind, type) and kind in USUAL_TYPES:
        return USUAL_TYPES[kind]
    try:
        return plain_type(pa.field(name, kind).type)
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
            earlier = types.setdefault(name, kind)
            if earlier != kind:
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


def advice(name: str) -> str:
    return f"Name its type, such as types={{{name!r}: str}}."


def as_typed_in(types: Types) -> str:
    """The `types=` that states them."""
    names = {kind: python_type.__name__ for python_type, kind in USUAL_TYPES.items()}
    items = (f"{name!r}: {names.get(kind, f'<Arrow {kind}>')}" for name, kind in types.items())
    return f"types={{{', '.join(items)}}}"


def cast_to_schema(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[Batch]:
    """Without columns there are no rows, but the lines are still checked."""
    for table in tables:
        if schema.names and len(table):
            columns = dict(zip(table.column_names, table.columns, strict=True))
            batch = Batch(
                **{field.name: _as_column(columns, len(table), field) for field in schema}
            )
            # A few codes may stand for much text.
            yield from resized([batch], memory() // 8)


def _as_column(columns: Mapping[str, pa.ChunkedArray], rows: int, field: pa.Field) -> Column:
    if field.name not in columns:
        return pa.nulls(rows, field.type)
    return concat_columns([_as_field(chunk, field) for chunk in columns[field.name].chunks])


def _as_field(column: pa.Array, field: pa.Field) -> Column:
    if arrow.is_coded_text(column.type) and arrow.is_text(field.type):
        coded = Coded.of_dictionary(column)
        return Coded(convert_array(coded.values, field.type), coded.codes).packed()
    if column.type == field.type:
        return column
    try:
        column = convert_array(column, plain_type(column.type))
        return (parse_as if arrow.is_text(column.type) else convert_array)(column, field.type)
    except MISFIT as error:
        raise InputError(
            f"{current().place}: the column {field.name!r} is not all {field.type}: {error}. "
            f"{advice(field.name)}"
        ) from None
