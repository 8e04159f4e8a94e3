"""Spark 2, and later releases in their legacy mode, store early dates in the Julian calendar."""

import datetime as dt
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData

VERSION = b"org.apache.spark.version"
LEGACY_MARKS = b"org.apache.spark.legacyDateTime", b"org.apache.spark.legacyINT96"
# From these days on, the calendars agree. Before 1900, they still differ in the zones' offsets.
FIRST_SAFE_DATE, FIRST_SAFE_TIME = dt.date(1582, 10, 15), dt.date(1900, 1, 1)


def has_old_calendar(metadata: "FileMetaData") -> bool:
    marks = metadata.metadata or {}
    return marks.get(VERSION, b"").startswith(b"2.") or any(map(marks.__contains__, LEGACY_MARKS))


def require_modern_dates(file: str, table: pa.Table) -> None:
    for name, column in zip(table.column_names, table.columns, strict=True):
        if any(map(_has_early_value, column.chunks)):
            raise InputError(
                f"{file}: the column {name!r} has a date before 1582 or a time before 1900 in "
                "Spark's old calendar, which would be read some days off. Have Spark write the "
                "file again, with its rebase modes for writing set to CORRECTED."
            )


def _has_early_value(column: pa.Array) -> bool:
    column = arrow.storage_of(column)
    kind = column.type
    if pa.types.is_struct(kind):
        return any(map(_has_early_value, column.flatten()))
    if arrow.is_list(kind):
        return _has_early_value(column.flatten())
    if pa.types.is_timestamp(kind):
        first_safe = np.datetime64(FIRST_SAFE_TIME, kind.unit)
    elif pa.types.is_date32(kind):
        first_safe = np.datetime64(FIRST_SAFE_DATE)
    else:
        return False
    return bool((arrow.to_numpy(column) < first_safe.astype(np.int64)).any())
