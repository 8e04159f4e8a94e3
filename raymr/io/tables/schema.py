"""A table's one schema: from the types that users name, that files state, and that are guessed."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.types import MISFIT, USUAL_TYPES, common_type, convert_array, plain_type
from raymr.engine.context import current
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
        if not schema.names:
            continue
        for batch in Batch.from_arrow(table):
            yield Batch(**{field.name: _as_field(batch, field) for field in schema})


def _as_field(batch: Batch, field: pa.Field) -> pa.Array:
    if field.name not in batch.columns:
        return pa.nulls(len(batch), field.type)
    column = batch.arrow(field.name)
    if column.type == field.type:
        return column
    try:
        return (parse_as if arrow.is_text(column.type) else convert_array)(column, field.type)
    except MISFIT as error:
        raise InputError(
            f"{current().place}: the column {field.name!r} is not all {field.type}: {error}. "
            f"{advice(field.name)}"
        ) from None
