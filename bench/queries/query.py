"""What a query gets and gives, for the steps that raymr and Polars spell differently."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import polars as pl

# Gives a table by its name, as a raymr dataset or as a lazy frame.
Tables = Callable[[str], Any]
UP, DOWN = False, True


class Query(NamedTuple):
    """Each tool sorts the rows by the columns of `order`, `UP` or `DOWN`, and keeps the first."""

    rows: Any
    order: Mapping[str, bool] | None = None
    limit: int | None = None


def overall(rows: Any, **aggregations: pl.Expr) -> Any:
    """One row for the whole table."""
    if isinstance(rows, pl.LazyFrame):
        return rows.select(**aggregations)
    return rows.agg(**aggregations)
