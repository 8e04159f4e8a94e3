"""Giving what the readers of a table's files yield one set of columns and types."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.types import MISFIT, converted
from raymr.engine.chunks import stored
from raymr.engine.context import current
from raymr.engine.errors import InputError
from raymr.engine.task import Labelled
from raymr.io.tables.types import advice
from raymr.io.tables.values import parsed


def with_schemas(tables: Iterable[pa.Table]) -> Iterator[Labelled]:
    """Batches, each labelled with its columns and the file that first had them."""
    for schema, alike in groupby(filter(len, tables), lambda table: table.schema):
        label, batches = (current().place, schema), map(Batch.from_arrow, alike)
        yield from (Labelled(label, own) for own in stored(chain.from_iterable(batches)))


def conformed(schema: pa.Schema, chunks: Iterable[pa.Table | Batch]) -> Iterator[Batch]:
    for chunk in chunks:
        for batch in [chunk] if isinstance(chunk, Batch) else Batch.from_arrow(chunk):
            yield Batch(**{field.name: _as_field(batch, field) for field in schema})


def _as_field(batch: Batch, field: pa.Field) -> pa.Array:
    if (column := batch.columns.get(field.name)) is None:
        return pa.nulls(len(batch), field.type)
    if column.type == field.type:
        return column
    try:
        return (
            parsed(column, field.type)
            if arrow.is_text(column.type)
            else converted(column, field.type)
        )
    except MISFIT as error:
        raise InputError(
            f"{current().place}: the column {field.name!r} is not all {field.type}: {error}. "
            f"{advice(field.name)}"
        ) from None
