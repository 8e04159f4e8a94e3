"""Dropping partitions of a stored table."""

from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.dataset.sources import from_arrow
from raymr.engine.session import connect
from raymr.io.results.destination import kept_table
from raymr.io.results.layout import Mode
from raymr.io.results.target import lasting_place
from raymr.io.storage.place import PathLike

if TYPE_CHECKING:
    import polars as pl


def drop_partitions(path: PathLike, condition: "pl.Expr") -> int:
    """Remove the partitions that meet an expression on the partition columns, in one commit.

    `path` is a result folder or a Delta table. Returns how many partitions were removed.
    """
    import polars as pl

    if not isinstance(condition, pl.Expr):
        raise InputError(
            "The condition is a Polars expression, such as pl.col('day') < '2026-01-01', "
            f"not {condition!r:.80}."
        )
    place = lasting_place(path)
    target = kept_table(place, Mode.REPLACE_PARTITIONS)
    if target.base is None:
        raise InputError(f"{place.name} is no result folder and no Delta table.")
    return target.drop_partitions(partial(_meeting, place.name, condition))


def _meeting(name: str, condition: "pl.Expr", partitions: pa.Table) -> list[bool]:
    import polars as pl

    if others := [n for n in condition.meta.root_names() if n not in partitions.column_names]:
        raise InputError(
            f"{name} is partitioned by {', '.join(partitions.column_names)}, so the condition "
            f"cannot use {others[0]!r}. It drops only whole partitions."
        )
    with connect(engine="inline"):
        verdicts = from_arrow(partitions).with_columns(verdict=condition).to_polars()["verdict"]
    if verdicts.dtype != pl.Boolean:
        raise InputError(f"The condition {condition} is {verdicts.dtype}, not true or false.")
    return verdicts.fill_null(False).to_list()
