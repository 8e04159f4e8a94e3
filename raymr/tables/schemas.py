"""Checking names against a schema, and giving chunks that have none yet a common one."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple, Protocol, Self

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.doubts import Doubt
from raymr.columns.hashing import hash_column
from raymr.columns.lanes import value_lanes
from raymr.columns.row import plain_names
from raymr.columns.sort_key import SortKey
from raymr.columns.types import cast_table, common_schema
from raymr.engine.chunks import stored
from raymr.engine.task import Labelled


def require_columns(schema: pa.Schema, names: Sequence[str]) -> Sequence[str]:
    for name in names:
        if schema.get_field_index(name) < 0:
            folded = {known.casefold(): known for known in schema.names}
            near = get_close_matches(name.casefold(), folded, 1)
            hint = f" Did you mean {folded[near[0]]!r}?" if near else ""
            raise InputError(f"There is no column {name!r}, only {schema.names!r:.300}.{hint}")
    return names


def require_keys(schema: pa.Schema, names: Sequence[str]) -> None:
    """The columns have to be there, and of types that can be hashed and sorted."""
    for name in require_columns(schema, names):
        kind = schema.field(name).type
        if not (arrow.is_text(kind) or pa.types.is_integer(kind)):
            empty = pa.nulls(0, kind)
            hash_column(empty)
            value_lanes(empty, key_order=False, brief=False)


def require_order(schema: pa.Schema, key: SortKey) -> None:
    require_keys(schema, key.names)
    for column in key.columns:
        if not column.key_order and (doubt := Doubt.of(schema.field(column.name))):
            raise doubt.error("order it")


class Found(NamedTuple):
    """Labels a batch with its columns. Those made of dicts may lack some of the others'."""

    schema: pa.Schema
    of_dicts: bool


class Tabular(Protocol):
    """A batch, or a chunk of Python records that can become a table."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Self: ...

    def records(self) -> Sequence[object]: ...

    def to_arrow(self) -> pa.Table: ...


def label_with_schemas(chunks: Iterable[Tabular]) -> Iterator[Labelled]:
    of_dicts = False

    def batches() -> Iterator[Batch]:
        nonlocal of_dicts
        for chunk in filter(len, chunks):
            if isinstance(chunk, Batch):
                yield chunk
            else:
                of_dicts |= isinstance(chunk[:1].records()[0], dict)
                yield from Batch.from_arrow(chunk.to_arrow())

    for batch in stored(batches()):
        yield Labelled(Found(batch[:0].to_arrow().schema, of_dicts), batch)


def have_one_schema(found: Sequence[Found]) -> bool:
    try:
        one_schema(found)
    except InputError:
        return False
    return True


def one_schema(found: Sequence[Found]) -> pa.Schema:
    """Columns come in the order in which they are met.

    If named rows are mixed with plain tuples of the same width, all get the plain tuples' names.
    """
    schemas = [label.schema for label in found]
    names = (tuple(label.schema.names) for label in found if not label.of_dicts)
    positional = list(dict.fromkeys(names))
    if len(positional) > 1:
        plain = plain_names(len(positional[0]))
        if plain in positional and all(len(schema) == len(plain) for schema in schemas):
            return common_schema(
                [pa.schema(zip(plain, schema.types, strict=True)) for schema in schemas]
            )
        raise InputError(
            f"Some rows have the columns {list(positional[0])} and others {list(positional[1])}. "
            "Give them the same columns, in the same order."
        )
    return common_schema(schemas) if schemas else pa.schema([])


def cast_batches(schema: pa.Schema, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for batch in chunks:
        table = batch.to_arrow()
        if table.schema.equals(schema):
            yield batch
            continue
        if not set(batch.names) <= set(schema.names):
            table = table.rename_columns(schema.names)
        yield from Batch.from_arrow(cast_table(table, schema))
