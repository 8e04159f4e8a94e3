"""Reading and filtering row groups in one Polars query, where that is the faster.

Polars tests a condition on a dictionary as it lies in the file. Arrow first puts each of its values
into a hash table, which for a large one takes longer than all else.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import pyarrow as pa

from raymr.columns import arrow
from raymr.engine.context import current, memory

if TYPE_CHECKING:
    import polars as pl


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
