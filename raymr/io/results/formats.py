"""Result formats. Actors encode chunks; whoever can reach the file writes them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import pyarrow as pa

from raymr.columns.arrow import is_text
from raymr.columns.batch import Batch
from raymr.engine.chunks import runs
from raymr.engine.context import current, doing
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.io.results import written_columns
from raymr.io.results.delimited import CSV, TSV, Encoded, Style

# Large enough to make an object's cost negligible, small enough to keep the driver responsive.
PIECE_BYTES = 4 * MB
ROW_GROUP_BYTES = 32 * MB
SAMPLE_ROWS = 4096


@dataclass(frozen=True)
class Form:
    """What is known of a result before it is computed. Only a matrix has a shape.

    A user's table has a `header`. A table of `lines` is written as the strings that they are.
    """

    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    shape: tuple[int, int] | None = None
    dtype: str | None = None
    index_base: int = 0
    header: bool = False
    lines: bool = False


@dataclass(frozen=True)
class Format:
    """`write` gets a binary stream, the pieces that `encode` made, and whether it is a part.

    It returns the number of rows.
    """

    name: str
    encode: Callable[[Form, Iterable[Any]], Iterable[Any]]
    write: Callable[[Form, Any, Iterable[Any], bool], int]
    for_matrices: bool = False
    takes_tiles: bool = False


def text_format(name: str, style: Style) -> Format:
    def encode_chunk(form: Form, chunk: Any) -> Encoded:
        names = chunk.names if form.header else ()
        chunk = chunk if isinstance(chunk, Batch) else chunk.as_batch() or chunk
        if form.lines:
            encoded = style.encode_lines(chunk)
            written_columns.note_lines(encoded.data)
        elif isinstance(chunk, Batch):
            encoded = style.encode_batch(chunk, "," if form.shape else None)
            if not form.schema.names:
                written_columns.note_table(chunk[:0].to_arrow().schema, names)
        else:
            encoded = style.encode_records(records := chunk.records())
            written_columns.note_records(records, names)
        return replace(encoded, header=style.header(names))

    def encode(form: Form, chunks: Iterable[Any]) -> Iterator[Encoded]:
        for chunk in filter(len, chunks):
            with doing("write"):
                encoded = encode_chunk(form, chunk)
            current().tally.see(written_columns.QUOTES, encoded.quoted)
            yield encoded

    return Format(name, encode, write_encoded)


def write_encoded(form: Form, stream: Any, pieces: Iterable[Encoded], is_part: bool) -> int:
    rows = 0
    for piece in pieces:
        if not rows and not is_part:
            stream.write(piece.header)
        stream.write(piece.data.data)
        rows += piece.rows
    return rows


def encode_tables(form: Form, chunks: Iterable[Any]) -> Iterator[pa.Table]:
    for chunk in filter(len, chunks):
        with doing("write"):
            table = chunk.to_arrow()
            if form.schema.names and table.schema != form.schema:
                table = table.cast(form.schema)
        yield table.replace_schema_metadata(form.schema.metadata)


def write_parquet(form: Form, stream: Any, pieces: Iterable[pa.Table], is_part: bool) -> int:
    from pyarrow import parquet  # slow to import, and most runs write text

    groups = map(combine_tables, runs(pieces, ROW_GROUP_BYTES, lambda table: table.nbytes))
    first = next(groups, form.schema.empty_table())
    rows, schema = 0, first.schema.with_metadata(form.schema.metadata or {})
    with _as_parquet():
        writer = parquet.ParquetWriter(stream, schema, **_parquet_options(first))
    with writer:
        for table in chain([first], groups):
            with _as_parquet():
                writer.write_table(table.cast(schema))
            rows += len(table)
    return rows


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


def for_the_driver(pieces: Iterable[Any]) -> Iterator[Any]:
    """Encoded pieces in sizes that are worth an object each."""
    for run in runs(pieces, PIECE_BYTES, lambda piece: piece.nbytes):
        with doing("write"):
            joined = [Encoded.concat(run)] if isinstance(run[0], Encoded) and len(run) > 1 else run
        yield from joined


TABLE_FORMATS = [
    text_format("tsv", TSV),
    text_format("csv", CSV),
    Format("parquet", encode_tables, write_parquet),
]
