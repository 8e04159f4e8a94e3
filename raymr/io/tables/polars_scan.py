"""Reading and filtering row groups in one Polars query, where that is the faster.

Polars tests a condition on a dictionary as it lies in the file. Arrow first puts each of its values
into a hash table, which for a large one takes longer than all else.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from raymr.columns import arrow
from raymr.engine.context import current, memory

if TYPE_CHECKING:
    import polars as pl
    from pyarrow.parquet import ColumnChunkMetaData

# A dictionary that takes this many bytes for each row of its column is large.
LARGE_DICTIONARY_BYTES = 0.25
# In a page's header, a checksum is a fourth integer after the three that it always has.
HEADER_WITH_CHECKSUM = re.compile(rb"(\x15[\x80-\xff]*[\x00-\x7f]){3}\x15")
HEADER_BYTES = 20


class RowTest(Protocol):
    def applied_to(self, rows: "pl.LazyFrame") -> "pl.LazyFrame": ...


def is_read_alike(kind: pa.DataType) -> bool:
    """Whether Polars gives such a column the values that Arrow does."""
    plain = pa.types.is_integer(kind) or pa.types.is_decimal128(kind) or arrow.is_text(kind)
    return plain or kind in (
        pa.bool_(),
        pa.float32(),
        pa.float64(),
        pa.date32(),
        pa.timestamp("us"),
    )


def has_large_dictionary(chunk: "ColumnChunkMetaData") -> bool:
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    size = chunk.data_page_offset - chunk.dictionary_page_offset
    return size > LARGE_DICTIONARY_BYTES * chunk.num_values


def has_checksums(raw: pa.NativeFile, chunk: "ColumnChunkMetaData") -> bool:
    """Polars would not verify them."""
    return bool(HEADER_WITH_CHECKSUM.match(raw.read_at(HEADER_BYTES, chunk.data_page_offset)))


class PolarsScan:
    def __init__(self, path: str, columns: Sequence[str], tests: Sequence[RowTest]) -> None:
        import polars as pl

        self._file = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        self._columns = [pl.selectors.by_name(name) for name in columns]
        self._tests = tests

    def matching(self, first_row: int, count: int) -> pa.Table | None:
        """None leaves these rows to Arrow, which has the messages, and bounds its batches."""
        import polars as pl

        try:
            query = self._file.slice(first_row, count).select(self._columns)
            for test in self._tests:
                query = test.applied_to(query)
            rows = query.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return None
        if rows.estimated_size() > memory() // 8:
            return None
        current().tally.records_read += count - len(rows)
        return rows.to_arrow()
