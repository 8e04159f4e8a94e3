"""Reading Parquet: only the columns and row groups wanted, in batches of a bounded decoded size."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import KB, MB
from raymr.columns import arrow, enums
from raymr.columns.batch import Batch, require_distinct
from raymr.columns.types import convert_array, plain_schema, plain_type
from raymr.engine.context import memory
from raymr.io.readers import Reader, Split, as_is
from raymr.io.storage.files import File
from raymr.io.storage.remote import WINDOW_BYTES
from raymr.io.tables.spark_calendar import has_old_calendar, require_modern_dates
from raymr.io.tables.statistics import bounds
from raymr.io.tables.table_file import Request, TableFile

if TYPE_CHECKING:
    from pyarrow.parquet import ColumnChunkMetaData, FileMetaData, ParquetFile, RowGroupMetaData

BATCH_BYTES = 12 * MB
# Where a row group's text and lists outweigh memory, they may be crowded into a few rows.
CAUTIOUS_BATCH_BYTES = 128 * KB
WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4}
# A guess at the length of a text in a dictionary, for sizing tasks.
TYPICAL_TEXT_BYTES = 12
# Text that is stored in so few bytes a row must be mostly codes.
MAX_CODED_BYTES = 6


class Bounded(Protocol):
    """A condition on some columns. Their least and greatest values may rule out a comparison."""

    @property
    def columns(self) -> frozenset[str]: ...

    @property
    def is_comparison(self) -> bool: ...

    def allows(self, least: Batch, greatest: Batch) -> list[bool]: ...

    def holds(self, values: Batch) -> list[bool]: ...


class RangeIndex(NamedTuple):
    name: str
    values: range

    def added_to(self, table: pa.Table, first_row: int) -> pa.Table:
        part = self.values[first_row : first_row + len(table)]
        return table.append_column(
            self.name, arrow.from_numpy(np.arange(part.start, part.stop, part.step))
        )


@dataclass(frozen=True)
class ParquetReader:
    """`convert` gets Arrow tables of the named columns. A split is a range of row groups."""

    file: File
    description: str
    convert: Callable[[pa.Table], Sized]
    columns: Sequence[str]
    metadata: "FileMetaData | None"  # its footer, which stays with the driver
    schema: pa.Schema | None = None
    conditions: Sequence[Bounded] = ()
    index: RangeIndex | None = None
    codable: Sequence[str] = ()  # columns of text that may come as Arrow dictionaries

    def splits(self, size: int) -> Iterator[Split]:
        """One for each row group. Neighbours are joined once they have been given to a task."""
        parquet = _open(pa.BufferReader(b""), metadata=self.metadata)
        metadata = parquet.metadata
        leaves = _leaves(parquet, self.columns)
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        sizes = [sum(_decoded_bytes(metadata, group, leaf) for leaf in leaves) for group in groups]
        if not groups:
            return
        allowed = [True] * len(groups)
        for condition in self.conditions:
            if extremes := bounds(parquet, self.schema, condition.columns):
                allowed = list(map(min, allowed, condition.allows(*extremes)))
        reader = replace(self, metadata=None, schema=None, conditions=())
        for number in compress(range(len(groups)), allowed):
            yield Split(reader, number, number + 1, sizes[number])

    def fetch(self, start: int, stop: int) -> Iterator[pa.Table]:
        # An object's columns are fetched one by one, unless one request for all costs no more.
        with self.file.open(self.file.size if self.file.size <= WINDOW_BYTES else 0) as raw:
            buffer = max(4 * KB, min(8 * MB, memory() // 8 // len(self.columns)))
            parquet = _open(raw, buffer_size=buffer)
            leaves = _leaves(parquet, self.columns)
            groups = list(map(parquet.metadata.row_group, range(start, stop)))
            coded = [
                leaf
                for leaf in _leaves(parquet, self.codable)
                if all(_is_coded(group.column(leaf)) for group in groups)
            ]
            if coded:
                parquet = _open(
                    raw, metadata=parquet.metadata, buffer_size=buffer, read_dictionary=coded
                )
            above = range(start) if self.index else ()
            done = sum(parquet.metadata.row_group(group).num_rows for group in above)
            for group in range(start, stop):
                rows = _batch_rows(raw, parquet.metadata, group, leaves, coded)
                for batch in parquet.reader.iter_batches(rows, [group], leaves, use_threads=False):
                    if has_old_calendar(parquet.metadata):
                        require_modern_dates(self.file.name, batch)
                    table = pa.Table.from_batches([batch]).select(self.columns)
                    yield self.index.added_to(table, done) if self.index else table
                    done += len(table)

    def parse(self, pieces: Iterator[pa.Table]) -> Iterator[Sized]:
        return map(self.convert, pieces)


def with_coded_text(reader: Reader, types: Mapping[str, pa.DataType]) -> Reader:
    """For columns that stay text, and for a caller that bounds how much of it is decoded."""
    if not isinstance(reader, ParquetReader) or not reader.schema:
        return reader
    stored = map(reader.schema.field, reader.columns)
    texts = [f.name for f in stored if arrow.is_text(f.type) and arrow.is_text(types[f.name])]
    return replace(reader, codable=texts)


def is_parquet(file: File) -> bool:
    if file.manifest:
        return file.manifest.format == "parquet"
    return file.suffix == ".parquet" or file.starts_with(b"PAR1\x15")


def parquet_file(file: File) -> TableFile:
    with file.open_start() as raw:
        try:
            parquet = _open(raw)
        except pa.ArrowNotImplementedError as error:
            raise InputError(
                f"{file.name} has a column of a type that Arrow cannot read: {error}. "
                "Write that column with another type."
            ) from None
        require_distinct(parquet.schema_arrow.names)
        schema = plain_schema(_with_categories(parquet))

    index = _range_index(parquet)

    def reader(request: Request) -> Reader:
        stored = [name for name in request.names if name in schema.names] or schema.names[:1]
        wanted = index if index and index.name in request.names else None
        return ParquetReader(file, "Parquet", as_is, stored, parquet.metadata, schema, index=wanted)

    whole = schema.append(pa.field(index.name, pa.int64())) if index else schema
    return TableFile(file, whole.names, reader, whole, has_row_groups=True)


def _range_index(parquet: "ParquetFile") -> RangeIndex | None:
    """pandas stores an index of consecutive numbers only as its bounds."""
    schema = parquet.schema_arrow
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in (None, *schema.names):
            values = range(index["start"], index["stop"], index["step"])
            # Another tool may have kept the metadata and changed the rows.
            if len(values) == parquet.metadata.num_rows:
                return RangeIndex(str(index["name"]), values)
    return None


def _with_categories(parquet: "ParquetFile") -> pa.Schema:
    """pandas lists an ordered column's categories only in its dictionary, which row 1 brings."""
    schema = parquet.schema_arrow
    ordered = [field.name for field in schema if enums.lacks_categories(field)]
    first = next(parquet.iter_batches(1, columns=ordered), None) if ordered else None
    if first is None:
        return schema
    listed = {field.name: field for field in enums.schema_with_categories(pa.table(first))}
    return pa.schema((listed.get(field.name, field) for field in schema), schema.metadata)


def _open(raw: pa.NativeFile, **options: object) -> "ParquetFile":
    from pyarrow import parquet  # slow to import, and most runs read text

    return parquet.ParquetFile(
        raw,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # Spark's year 9999 does not fit in nanoseconds
        page_checksum_verification=True,
        **options,
    )


def _leaves(parquet: "ParquetFile", names: Sequence[str]) -> list[int]:
    """A nested column is stored as several. Arrow's own look-up takes `a.b` for a part of `a`."""
    wanted = set(names)
    return [leaf for leaf, path in enumerate(parquet.reader.column_paths) if path[0] in wanted]


def _is_text(chunk: "ColumnChunkMetaData") -> bool:
    return chunk.physical_type == "BYTE_ARRAY"


def _may_expand(chunk: "ColumnChunkMetaData") -> bool:
    """Whether it may store a text once for many rows."""
    return _is_text(chunk) and (chunk.has_dictionary_page or "DELTA_BYTE_ARRAY" in chunk.encodings)


def _is_coded(chunk: "ColumnChunkMetaData") -> bool:
    """A writer gives up a dictionary that grows large, and Arrow would be slow to make one."""
    return chunk.has_dictionary_page and (
        chunk.total_uncompressed_size <= MAX_CODED_BYTES * chunk.num_values
    )


def _decoded_bytes(metadata: "FileMetaData", group: "RowGroupMetaData", leaf: int) -> int:
    """For text that may expand, this is only an estimate."""
    chunk = group.column(leaf)
    if not _is_text(chunk):
        declared = metadata.schema.column(leaf).length
        return chunk.num_values * (max(declared, 0) or WIDTHS.get(chunk.physical_type, 8))
    guess = chunk.num_values * (4 + TYPICAL_TEXT_BYTES) if _may_expand(chunk) else 0
    return max(chunk.total_uncompressed_size, guess)


def _batch_rows(
    raw: pa.NativeFile, metadata: "FileMetaData", number: int, leaves: list[int], coded: list[int]
) -> int:
    """As many rows as make a batch of the usual size, and fit memory with the longest texts."""
    group = metadata.row_group(number)
    chunks = {leaf: group.column(leaf) for leaf in leaves if leaf not in coded}
    room = memory() // 8
    sizes = {leaf: _decoded_bytes(metadata, group, leaf) for leaf in chunks}
    usual = sum(sizes.values()) + len(coded) * group.num_rows * WIDTHS["INT32"]
    most = usual + sum(
        chunk.num_values * _longest_text(raw, metadata, number, leaf)
        for leaf, chunk in chunks.items()
        if _may_expand(chunk)
    )
    uneven = sum(
        chunk.total_uncompressed_size if _is_text(chunk) else sizes[leaf]
        for leaf, chunk in chunks.items()
        if _is_text(chunk) or chunk.num_values > group.num_rows
    )
    target = CAUTIOUS_BATCH_BYTES if uneven > 2 * room else BATCH_BYTES
    return max(1, int(group.num_rows * min(target / max(usual, 1), room / max(most, 1))))


def _longest_text(raw: pa.NativeFile, metadata: "FileMetaData", group: int, leaf: int) -> int:
    """It looks in the column's dictionary, which the first value brings, or in the first rows."""
    as_dictionary = "DELTA" not in "".join(metadata.row_group(group).column(leaf).encodings)
    dictionaries = [leaf] if as_dictionary else []
    reader = _open(raw, metadata=metadata, read_dictionary=dictionaries, buffer_size=64 * KB).reader
    for batch in reader.iter_batches(16, [group], [leaf], use_threads=False):
        values = batch.column(0)
        while pa.types.is_nested(values.type):
            values = values.field(0) if pa.types.is_struct(values.type) else values.values
        values = getattr(values, "dictionary", values)
        if len(values) or not as_dictionary:
            return arrow.widest_value(convert_array(values, plain_type(values.type)))
    return 0
