"""Writing Parquet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns.arrow import is_text
from raymr.columns.enums import EnumType
from raymr.columns.types import (
    cast_table,
    combine_tables,
    empty_table,
    public_schema,
    with_empty_maps,
)
from raymr.engine.chunks import runs
from raymr.engine.context import doing
from raymr.io.results.spec import Format, OutputSpec, ResultChunk, Sink

ROW_GROUP_BYTES = 32 * MB
SAMPLE_ROWS = 4096


def encode_tables(spec: OutputSpec, chunks: Iterable[ResultChunk]) -> Iterator[pa.Table]:
    for chunk in filter(len, chunks):
        with doing("write"):
            table = chunk.to_arrow()
            if spec.schema.names:
                table = cast_table(table, spec.schema)
        yield table.replace_schema_metadata(spec.schema.metadata)


def write_parquet(spec: OutputSpec, stream: Sink, pieces: Iterable[pa.Table]) -> None:
    from pyarrow import parquet  # slow to import, and most runs write text

    groups = map(combine_tables, runs(pieces, ROW_GROUP_BYTES, lambda table: table.nbytes))
    first = next(groups, empty_table(spec.schema))
    schema = with_empty_maps(public_schema(first.schema)).with_metadata(spec.schema.metadata or {})
    with _explaining_misfits():
        writer = parquet.ParquetWriter(
            stream, schema, compression=spec.compression or "snappy", **_parquet_options(first)
        )
    with writer:
        for table in chain([first], groups):
            with _explaining_misfits():
                writer.write_table(cast_table(table, schema))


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
    for name, column in zip(table.column_names, table[:SAMPLE_ROWS].columns, strict=True):
        repeats = isinstance(column.type, EnumType) or _repeats(column)
        if repeats:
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


PARQUET = Format("parquet", encode_tables, write_parquet)
