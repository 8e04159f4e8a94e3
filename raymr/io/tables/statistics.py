"""The least and greatest values of a Parquet file's row groups, as far as they can be trusted."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.io.tables.spark_calendar import has_old_calendar

if TYPE_CHECKING:
    from pyarrow.parquet import ColumnChunkMetaData, FileMetaData, ParquetReader

types = pa.types
# From these releases on, a writer orders decimals that are stored as bytes by their value.
RIGHT_ON_DECIMALS = {"parquet-mr": (1, 10), "parquet-cpp-arrow": (4, 0)}


def bounds(
    parquet: "ParquetReader", schema: pa.Schema, names: Iterable[str]
) -> tuple[Batch, Batch] | None:
    """The columns' least and greatest values in each row group, or null where not known."""
    metadata = parquet.metadata
    least, greatest = {}, {}
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    for name in names:
        kind = schema.field(name).type
        if types.is_nested(kind):
            return None
        leaf = parquet.column_paths.index([name])
        chunks = [group.column(leaf) for group in groups]
        if not _are_trusted(metadata, kind, chunks[0]):
            return None
        try:
            lows, highs = zip(*map(_extremes, chunks), strict=True)
            if types.is_floating(kind):  # NaN is the greatest, and statistics leave it out
                highs = (float("nan"),) * len(groups)
            least[name] = pa.array(lows, kind, from_pandas=True)
            greatest[name] = pa.array(highs, kind)
        except (ValueError, TypeError, OverflowError, pa.ArrowException):
            return None
    return Batch(**least), Batch(**greatest)


def _extremes(chunk: "ColumnChunkMetaData") -> tuple[object, object]:
    statistics = chunk.statistics
    is_known = statistics and statistics.has_min_max
    return (statistics.min, statistics.max) if is_known else (None, None)


def _are_trusted(metadata: "FileMetaData", kind: pa.DataType, chunk: "ColumnChunkMetaData") -> bool:
    if isinstance(kind, pa.BaseExtensionType):  # they are in the order of its storage
        return False
    if types.is_decimal(kind) and chunk.physical_type.endswith("BYTE_ARRAY"):
        return _orders_decimals(metadata.created_by or "")
    if types.is_temporal(kind) and has_old_calendar(metadata):
        return False
    return kind != pa.time64("ns")  # they come without their nanoseconds


def _orders_decimals(writer: str) -> bool:
    match = re.match(r"(\S+) version (\d+)\.(\d+)", writer)
    if not match or match[1] not in RIGHT_ON_DECIMALS:
        return False
    return (int(match[2]), int(match[3])) >= RIGHT_ON_DECIMALS[match[1]]
