"""Decoding Parquet's row groups with Arrow, in batches of a bounded size."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from raymr.base.units import KB, MB
from raymr.columns import arrow
from raymr.columns.types import convert_array, plain_type
from raymr.engine.chunks import runs
from raymr.engine.context import memory
from raymr.engine.process import this_process
from raymr.io.storage.place import Place
from raymr.io.tables.pages import longest_in_dictionary

if TYPE_CHECKING:
    from pyarrow.parquet import ColumnChunkMetaData, FileMetaData, ParquetReader, RowGroupMetaData

BATCH_BYTES = 12 * MB
# Where a row group's text and lists outweigh memory, they may be crowded into a few rows.
CAUTIOUS_BATCH_BYTES = 128 * KB
WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4}
# A guess at the length of a text in a dictionary, for sizing tasks.
TYPICAL_TEXT_BYTES = 12
# Text that is stored in so few bytes a row must be mostly codes.
MAX_CODED_BYTES = 6


class RowGroups:
    """Those of one split. A `codable` column comes as a dictionary if all of them store it so."""

    def __init__(
        self,
        place: Place,
        raw: pa.NativeFile,
        metadata: "FileMetaData",
        numbers: range,
        columns: Sequence[str],
        codable: Sequence[str],
    ) -> None:
        self._place = place
        self.raw = raw
        self.metadata = metadata
        self.numbers = numbers
        self._columns = columns
        parquet = open_parquet(raw, metadata=metadata)
        self.leaves = leaves_of(parquet, columns)
        self._coded = [
            leaf
            for leaf in leaves_of(parquet, codable)
            if all(_is_coded(metadata.row_group(number).column(leaf)) for number in numbers)
        ]

    def tables(self, numbers: Sequence[int] | None = None) -> Iterator[pa.Table]:
        """Small row groups share a table, since each step has a fixed cost for a batch."""
        rows = {number: self._batch_rows(number) for number in numbers or self.numbers}

        def batches_in(number: int) -> float:
            return self.metadata.row_group(number).num_rows / rows[number]

        for run in runs(rows, 1, batches_in):
            reader = self._reader_of(run)
            if len(run) > 1 and sum(map(batches_in, run)) <= 2:
                table = reader.read_row_groups(run, self.leaves, use_threads=False)
                yield table.select(self._columns)
                continue
            for number in run:
                for batch in reader.iter_batches(
                    rows[number], [number], self.leaves, use_threads=False
                ):
                    yield pa.Table.from_batches([batch]).select(self._columns)

    def _reader_of(self, numbers: Sequence[int]) -> "ParquetReader":
        """Mapping the file saves a quarter of the time, and holds these groups' pages in memory.

        If the file is cut short meanwhile, the process dies. So only an actor maps it.
        """
        parquet = partial(open_parquet, metadata=self.metadata, read_dictionary=self._coded)
        room = memory() // 8
        if this_process.is_actor and self._place.is_local and self._stored_bytes(numbers) <= room:
            with suppress(OSError):  # not every file system can map
                return parquet(pa.memory_map(self._place.path))
        buffer = max(4 * KB, min(8 * MB, room // len(self._columns)))
        return parquet(self.raw, buffer_size=buffer)

    def _stored_bytes(self, numbers: Sequence[int]) -> int:
        groups = map(self.metadata.row_group, numbers)
        return sum(
            group.column(leaf).total_compressed_size for group in groups for leaf in self.leaves
        )

    def _batch_rows(self, number: int) -> int:
        """As many rows as make a batch of the usual size, and fit memory with the longest texts."""
        group = self.metadata.row_group(number)
        chunks = {leaf: group.column(leaf) for leaf in self.leaves if leaf not in self._coded}
        room = memory() // 8
        sizes = {leaf: decoded_bytes(self.metadata, group, leaf) for leaf in chunks}
        usual = sum(sizes.values()) + len(self._coded) * group.num_rows * WIDTHS["INT32"]
        most = usual + sum(
            chunk.num_values * _longest_text(self.raw, self.metadata, number, leaf)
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


def open_parquet(raw: pa.NativeFile, **options: object) -> "ParquetReader":
    """A `ParquetFile` would also index the columns' names, each time that it is opened."""
    from pyarrow import parquet  # slow to import, and most runs read text

    reader = parquet.ParquetReader()
    reader.open(
        raw,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # Spark's year 9999 does not fit in nanoseconds
        page_checksum_verification=True,
        arrow_extensions_enabled=True,
        **options,
    )
    return reader


def leaves_of(parquet: "ParquetReader", names: Sequence[str]) -> list[int]:
    """A nested column is stored as several. Arrow's own look-up takes `a.b` for a part of `a`."""
    wanted = set(names)
    return [leaf for leaf, path in enumerate(parquet.column_paths) if path[0] in wanted]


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


def decoded_bytes(metadata: "FileMetaData", group: "RowGroupMetaData", leaf: int) -> int:
    """For text that may expand, this is only an estimate."""
    chunk = group.column(leaf)
    if not _is_text(chunk):
        declared = metadata.schema.column(leaf).length
        return chunk.num_values * (max(declared, 0) or WIDTHS.get(chunk.physical_type, 8))
    guess = chunk.num_values * (4 + TYPICAL_TEXT_BYTES) if _may_expand(chunk) else 0
    return max(chunk.total_uncompressed_size, guess)


def _longest_text(raw: pa.NativeFile, metadata: "FileMetaData", group: int, leaf: int) -> int:
    """It looks in the column's dictionary, which the first value brings, or in the first rows."""
    chunk = metadata.row_group(group).column(leaf)
    as_dictionary = "DELTA" not in "".join(chunk.encodings)
    if as_dictionary and (longest := longest_in_dictionary(raw, chunk)) is not None:
        return longest + arrow.OFFSET_BYTES
    dictionaries = [leaf] if as_dictionary else []
    reader = open_parquet(raw, metadata=metadata, read_dictionary=dictionaries, buffer_size=64 * KB)
    for batch in reader.iter_batches(16, [group], [leaf], use_threads=False):
        values = batch.column(0)
        while pa.types.is_nested(values.type):
            values = values.field(0) if pa.types.is_struct(values.type) else values.values
        values = getattr(values, "dictionary", values)
        if len(values) or not as_dictionary:
            return arrow.widest_value(convert_array(values, plain_type(values.type)))
    return 0
