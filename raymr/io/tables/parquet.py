"""Reading Parquet: a file's schema, and only the columns and row groups that are wanted."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import compress
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow, enums
from raymr.columns.batch import Batch, require_distinct
from raymr.columns.types import plain_schema
from raymr.engine.context import memory
from raymr.io.readers import Reader, Split, as_is
from raymr.io.storage import delta
from raymr.io.storage.compression import Stream
from raymr.io.storage.files import File
from raymr.io.storage.place import Place
from raymr.io.storage.remote import WINDOW_BYTES
from raymr.io.tables.arrow_scan import RowGroups, decoded_bytes, leaves_of, open_parquet
from raymr.io.tables.pages import has_checksums, has_large_dictionary
from raymr.io.tables.polars_scan import PolarsScan, RowTest, is_read_alike
from raymr.io.tables.spark_calendar import has_old_calendar, require_modern_dates
from raymr.io.tables.statistics import bounds
from raymr.io.tables.table_file import Request, TableFile

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData, RowGroupMetaData
    from pyarrow.parquet import ParquetReader as ArrowReader


class Bounded(RowTest, Protocol):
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
    """`convert` gets Arrow tables of the named columns. A split is a range of row groups.

    The reader of a split has only the `conditions` that Polars should apply to its rows.
    """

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
        parquet = open_parquet(pa.BufferReader(b""), metadata=self.metadata)
        metadata = parquet.metadata
        leaves = leaves_of(parquet, self.columns)
        groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        sizes = [sum(decoded_bytes(metadata, group, leaf) for leaf in leaves) for group in groups]
        if not groups:
            return
        allowed = [True] * len(groups)
        for condition in filter(attrgetter("is_comparison"), self.conditions):
            if extremes := bounds(parquet, self.schema, condition.columns):
                allowed = list(map(min, allowed, condition.allows(*extremes)))
        tests = self._tests_for_polars(parquet, groups[0])
        reader = replace(self, metadata=None, schema=None, conditions=tests)
        for number in compress(range(len(groups)), allowed):
            yield Split(reader, number, number + 1, sizes[number])

    def _tests_for_polars(self, parquet: "ArrowReader", group: "RowGroupMetaData") -> list[Bounded]:
        """The conditions, if Polars should read this file and apply them."""
        tests = [test for test in self.conditions if test.columns <= set(self.columns)]
        tested = leaves_of(parquet, [name for test in tests for name in test.columns])
        if not any(has_large_dictionary(group.column(leaf)) for leaf in tested):
            return []
        if self.index or not self.file.place.is_local or has_old_calendar(parquet.metadata):
            return []
        stored = parquet.schema_arrow
        is_alike = all(is_read_alike(stored.field(name).type) for name in self.columns)
        kinds = {group.column(leaf).physical_type for leaf in leaves_of(parquet, self.columns)}
        return tests if is_alike and "INT96" not in kinds else []

    def fetch(self, start: int, stop: int) -> Iterator[pa.Table]:
        # An object's columns are fetched one by one, unless one request for all costs no more.
        with self.file.open(self.file.size if self.file.size <= WINDOW_BYTES else 0) as raw:
            metadata = open_parquet(raw).metadata
            numbers = range(start, stop)
            groups = RowGroups(self.file.place, raw, metadata, numbers, self.columns, self.codable)
            above = range(start) if self.index or self.conditions else ()
            done = sum(metadata.row_group(group).num_rows for group in above)
            for table in self._filtered(groups, done) if self.conditions else groups.tables():
                if has_old_calendar(metadata):
                    require_modern_dates(self.file.name, table)
                yield self.index.added_to(table, done) if self.index else table
                done += len(table)

    def _filtered(self, groups: RowGroups, first_row: int) -> Iterator[pa.Table]:
        scan = PolarsScan(self.file.place.path, self.columns, self.conditions)
        for number in groups.numbers:
            group = groups.metadata.row_group(number)
            chunks = list(map(group.column, groups.leaves))
            size = sum(chunk.total_uncompressed_size + 16 * group.num_rows for chunk in chunks)
            table = None
            # Polars would not verify checksums.
            if size <= memory() // 4 and not has_checksums(groups.raw, chunks[0]):
                table = scan.matching(first_row, group.num_rows)
            yield from groups.tables([number]) if table is None else [table]
            first_row += group.num_rows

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
        return file.manifest.format in ("parquet", delta.FORMAT)
    return file.suffix == ".parquet" or file.starts_with(b"PAR1\x15")


def parquet_file(file: File) -> TableFile:
    with _opened(file) as raw:
        try:
            parquet = open_parquet(raw)
        except pa.ArrowNotImplementedError as error:
            raise InputError(
                f"{file.name} has a column of a type that Arrow cannot read: {error}. "
                "Write that column with another type."
            ) from None
        require_distinct(parquet.schema_arrow.names)
        schema = plain_schema(_with_categories(parquet))

    index = _range_index(parquet)

    def reader(request: Request) -> Reader:
        stored = list(filter(set(schema.names).__contains__, request.names)) or schema.names[:1]
        wanted = index if index and index.name in request.names else None
        return ParquetReader(file, "Parquet", as_is, stored, parquet.metadata, schema, index=wanted)

    whole = schema.append(pa.field(index.name, pa.int64())) if index else schema
    if file.manifest and file.manifest.format == delta.FORMAT:  # whose log has the last word
        logged = file.manifest.types_by_name
        whole = pa.schema({name: logged[name] for name in whole.names if name in logged})
    return TableFile(file, whole.names, reader, whole, has_row_groups=True)


def _opened(file: File) -> AbstractContextManager[Stream]:
    """A Delta table without files is read as a footer alone."""
    if file.size or not file.manifest:
        return file.open_start()
    from pyarrow import parquet

    footer = pa.BufferOutputStream()
    parquet.ParquetWriter(footer, file.manifest.schema).close()
    return pa.BufferReader(footer.getvalue())


def stored_schema(place: Place) -> pa.Schema:
    with place.filesystem.open_input_file(place.path) as raw:
        return plain_schema(open_parquet(raw).schema_arrow)


def _range_index(parquet: "ArrowReader") -> RangeIndex | None:
    """pandas stores an index of consecutive numbers only as its bounds."""
    schema = parquet.schema_arrow
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in (None, *schema.names):
            values = range(index["start"], index["stop"], index["step"])
            # Another tool may have kept the metadata and changed the rows.
            if len(values) == parquet.metadata.num_rows:
                return RangeIndex(str(index["name"]), values)
    return None


def _with_categories(parquet: "ArrowReader") -> pa.Schema:
    """pandas lists an ordered column's categories only in its dictionary, which row 1 brings."""
    schema = parquet.schema_arrow
    ordered = [field.name for field in schema if enums.lacks_categories(field)]
    groups, leaves = range(parquet.num_row_groups), leaves_of(parquet, ordered)
    first = next(parquet.iter_batches(1, groups, leaves), None) if ordered else None
    if first is None:
        return schema
    listed = {field.name: field for field in enums.schema_with_categories(pa.table(first))}
    return pa.schema((listed.get(field.name, field) for field in schema), schema.metadata)
