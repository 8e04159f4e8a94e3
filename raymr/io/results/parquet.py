"""Writing Parquet."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns.arrow import is_coded_text, is_text
from raymr.columns.batch import Batch
from raymr.columns.coded import Coded
from raymr.columns.enums import EnumType
from raymr.columns.types import (
    cast_table,
    common_schema,
    empty_table,
    plain_schema,
    public_schema,
    with_empty_maps,
)
from raymr.engine.chunks import runs
from raymr.engine.context import doing
from raymr.io.results.spec import Format, OutputSpec, ResultChunk, Sink

ROW_GROUP_BYTES = 32 * MB
SAMPLE_ROWS = 4096
# With fewer rows for each value, passing a dictionary on saves little.
ROWS_PER_VALUE = 8
WRITTEN_AT_ONCE = 8192  # rows


def encode_tables(
    spec: OutputSpec, chunks: Iterable[ResultChunk], keeps_codes: bool = False
) -> Iterator[pa.Table]:
    for chunk in filter(len, chunks):
        with doing("write"):
            if not spec.schema.names:
                table = chunk.to_arrow()
            elif keeps_codes and isinstance(chunk, Batch):
                table = _with_dictionaries(chunk, spec.schema)
            else:
                table = cast_table(chunk.to_arrow(), spec.schema)
        yield table.replace_schema_metadata(spec.schema.metadata)


def _with_dictionaries(batch: Batch, schema: pa.Schema) -> pa.Table:
    """Text that repeats much stays coded, which spares the writer looking up each row."""
    coded = {
        name: column.to_dictionary()
        for name, column in batch.columns.items()
        if isinstance(column, Coded) and ROWS_PER_VALUE * len(column.values) <= len(column)
    }
    table = batch.replace(**coded).to_arrow()
    return cast_table(table, _coded_like(table, schema))


def _coded_like(table: pa.Table, schema: pa.Schema) -> pa.Schema:
    coded = {field.name for field in table.schema if is_coded_text(field.type)}
    return pa.schema(
        field.with_type(pa.dictionary(pa.int32(), field.type))
        if field.name in coded and is_text(field.type)
        else field
        for field in schema
    )


def write_parquet(spec: OutputSpec, stream: Sink, pieces: Iterable[pa.Table]) -> None:
    from pyarrow import parquet  # slow to import, and most runs write text

    groups = map(_row_group, runs(pieces, ROW_GROUP_BYTES, _decoded_bytes))
    first = next(groups, empty_table(spec.schema))
    stated = with_empty_maps(public_schema(plain_schema(first.schema)))
    stated = stated.with_metadata(spec.schema.metadata or {})
    schema = _coded_like(first, stated)
    with _explaining_misfits():
        writer = parquet.ParquetWriter(
            stream,
            schema,
            compression=spec.compression or "snappy",
            store_schema=False,
            write_batch_size=WRITTEN_AT_ONCE,
            **_parquet_options(first),
        )
    with writer:
        for table in chain([first], groups):
            with _explaining_misfits():
                writer.write_table(cast_table(table, schema).unify_dictionaries())
        # Readers would take the dictionaries of the writer's own schema for categories.
        writer.add_key_value_metadata(
            {**(stated.metadata or {}), "ARROW:schema": b64encode(stated.serialize())}
        )


def _decoded_bytes(table: pa.Table) -> int:
    """A coded column has to be decoded if the file began without its codes."""
    chunks = (chunk for column in table.columns for chunk in column.chunks)
    return sum(
        (Coded.of_dictionary(chunk) if is_coded_text(chunk.type) else chunk).nbytes
        for chunk in chunks
    )


def _row_group(tables: list[pa.Table]) -> pa.Table:
    """A column stays coded if it is so in the table with the most rows."""
    common = common_schema([plain_schema(table.schema) for table in tables])
    schema = _coded_like(max(tables, key=len), common)
    return pa.concat_tables(cast_table(table, schema) for table in tables)


@contextmanager
def _explaining_misfits() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError, ValueError) as error:
        raise InputError(f"These rows make no Parquet file: {error}") from None


def _parquet_options(table: pa.Table) -> dict[str, list[str]]:
    """Dictionaries and statistics double the time of writing, so only some columns get them.

    A dictionary needs repeats, and a reader can skip by varied text only if that is in order.
    """
    dictionaries = []
    statistics = []
    sample = cast_table(table[:SAMPLE_ROWS], plain_schema(table.schema))
    for name, column in zip(sample.column_names, sample.columns, strict=True):
        repeats = isinstance(column.type, EnumType) or _repeats(column)
        if repeats or is_coded_text(table.schema.field(name).type):
            dictionaries.append(name)
        if repeats or not is_text(column.type) or _is_sorted(column):
            statistics.append(name)
    return {"use_dictionary": dictionaries, "write_statistics": statistics}


def _repeats(sample: pa.ChunkedArray) -> bool:
    kind = sample.type
    simple = is_text(kind) or pa.types.is_integer(kind) or pa.types.is_temporal(kind)
    return (simple or kind == pa.float64()) and len(sample.unique()) <= SAMPLE_ROWS // 4


def _is_sorted(sample: pa.ChunkedArray) -> bool:
    from pyarrow import compute

    return not compute.any(compute.less(sample[1:], sample[:-1])).as_py()


PARQUET = Format("parquet", partial(encode_tables, keeps_codes=True), write_parquet)
