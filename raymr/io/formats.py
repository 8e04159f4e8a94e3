"""Result formats. Actors encode chunks; whoever can reach the file writes them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.engine.chunks import runs
from raymr.engine.context import doing
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.io.delimited import CSV, TSV, Lines, Style

# Large enough to make an object's cost negligible, small enough to keep the driver responsive.
PIECE_BYTES = 4 * MB
ROW_GROUP_BYTES = 32 * MB


@dataclass(frozen=True)
class Form:
    """What is known of a result before it is computed. Only a matrix has a shape."""

    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    shape: tuple[int, int] | None = None
    dtype: str | None = None
    index_base: int = 0


@dataclass
class Written:
    rows: int = 0
    quoted: bool = False
    columns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Format:
    """`write` gets a binary stream, the pieces that `encode` made, and whether it is a part."""

    name: str
    encode: Callable[[Form, Iterable[Any]], Iterable[Any]]
    write: Callable[[Form, Any, Iterable[Any], bool], Written]
    for_matrices: bool = False
    takes_tiles: bool = False


def text_format(name: str, style: Style) -> Format:
    def encode_chunk(form: Form, chunk: Any) -> Lines:
        with doing("write"):
            if isinstance(chunk, Batch):
                return style.encode_batch(chunk, "," if form.shape else None)
            return style.encode_records(chunk.records(), chunk.names)

    def encode(form: Form, chunks: Iterable[Any]) -> Iterator[Lines]:
        return (encode_chunk(form, chunk) for chunk in chunks if len(chunk))

    return Format(name, encode, write_lines)


def write_lines(form: Form, stream: Any, pieces: Iterable[Lines], is_part: bool) -> Written:
    written = Written()
    for lines in pieces:
        if not written.rows and not is_part:
            stream.write(lines.header)
        stream.write(lines.data.data)
        written.rows += lines.rows
        written.quoted |= lines.quoted
        written.columns = list(lines.names)
    return written


def encode_tables(form: Form, chunks: Iterable[Any]) -> Iterator[pa.Table]:
    for chunk in filter(len, chunks):
        with doing("write"):
            table = chunk.to_arrow()
        # Sorting a table's rows makes them plain tuples.
        yield table.rename_columns(form.schema.names) if form.schema.names else table


def write_parquet(form: Form, stream: Any, pieces: Iterable[pa.Table], is_part: bool) -> Written:
    from pyarrow import parquet  # slow to import, and most runs write text

    groups = map(combine_tables, runs(pieces, ROW_GROUP_BYTES, lambda table: table.nbytes))
    first = next(groups, form.schema.empty_table())
    written = Written(columns=first.column_names)
    schema = first.schema.with_metadata(form.schema.metadata or {})
    with parquet.ParquetWriter(stream, schema) as writer:
        for table in chain([first], groups):
            try:
                writer.write_table(table.cast(schema))
            except (pa.ArrowException, ValueError) as error:
                raise InputError(f"The rows of a Parquet file must be alike: {error}") from None
            written.rows += len(table)
    return written


def combine_tables(tables: Iterable[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The rows do not make one table: {error}") from None


def for_the_driver(pieces: Iterable[Any]) -> Iterator[Any]:
    """Encoded pieces in sizes that are worth an object each."""
    for run in runs(pieces, PIECE_BYTES, lambda piece: piece.nbytes):
        with doing("write"):
            joined = [Lines.concat(run)] if isinstance(run[0], Lines) and len(run) > 1 else run
        yield from joined


TABLE_FORMATS = [
    text_format("tsv", TSV),
    text_format("csv", CSV),
    Format("parquet", encode_tables, write_parquet),
]
