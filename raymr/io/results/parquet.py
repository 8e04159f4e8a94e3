"""Writing Parquet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa

from raymr.columns.arrow import is_text
from raymr.engine.chunks import runs
from raymr.engine.context import doing
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.io.results.form import Form, Format

ROW_GROUP_BYTES = 32 * MB
SAMPLE_ROWS = 4096


def encode_tables(form: Form, chunks: Iterable[Any]) -> Iterator[pa.Table]:
    for chunk in filter(len, chunks):
        with doing("write"):
            table = chunk.to_arrow()
            if form.schema.names and table.schema != form.schema:
                table = table.cast(form.schema)
        yield table.replace_schema_metadata(form.schema.metadata)


def write_parquet(form: Form, stream: Any, pieces: Iterable[pa.Table]) -> None:
    from pyarrow import parquet  # slow to import, and most runs write text

    groups = map(combine_tables, runs(pieces, ROW_GROUP_BYTES, lambda table: table.nbytes))
    first = next(groups, form.schema.empty_table())
    schema = first.schema.with_metadata(form.schema.metadata or {})
    with _as_parquet():
        writer = parquet.ParquetWriter(
            stream, schema, compression=form.compression or "snappy", **_parquet_options(first)
        )
    with writer:
        for table in chain([first], groups):
            with _as_parquet():
                writer.write_table(table.cast(schema))


@contextmanager
def _as_parquet() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowNotImplementedError, pa.ArrowTypeError, ValueError) as error:
        raise InputError(f"These rows make no Parquet file: {error}") from None


def _parquet_options(table: pa.Table) -> dict[str, list[str]]:
    """Leave out what doubles the time of writing a column, where its first rows show no gain.

    A dictionary needs repeats, and a reader can skip by varied text only if that is in order.
    """
    from pyarrow import compute

    dictionaries, statistics = [], []
    for name, column in zip(table.column_names, table[:SAMPLE_ROWS].columns, strict=True):
        simple = (
            is_text(column.type)
            or pa.types.is_integer(column.type)
            or pa.types.is_temporal(column.type)
        )
        repeats = (simple or column.type == pa.float64()) and len(
            column.unique()
        ) <= SAMPLE_ROWS // 4
        dictionaries += [name] * repeats
        if (
            repeats
            or not is_text(column.type)
            or not compute.any(compute.less(column[1:], column[:-1])).as_py()
        ):
            statistics.append(name)
    return {"use_dictionary": dictionaries, "write_statistics": statistics}


def combine_tables(tables: Iterable[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The rows do not make one table: {error}") from None


PARQUET = Format("parquet", encode_tables, write_parquet)
