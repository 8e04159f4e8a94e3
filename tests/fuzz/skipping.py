"""Statistics and folders' names skip only rows that the filter itself would drop."""

import datetime as dt
import operator
import random
from decimal import Decimal

import polars as pl

import raymr
from tests.fuzz.values import TYPES, assert_same_rows, random_column

COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
FLAT_TYPES = [kind for kind in TYPES if not kind.is_nested()]


def random_condition(rng, frame, name, exact_types=True):
    """Unless it has `exact_types`, Polars may refuse it."""
    column, values = pl.col(name), frame[name].drop_nulls()
    if values.dtype.is_nested() or not len(values):
        return rng.choice([column.is_null(), column.is_not_null()])
    some = values.gather([rng.randrange(len(values)) for _ in range(3)])
    if not exact_types and rng.random() < 0.6:
        some = of_another_type(rng, some)
    first, second = (pl.lit(some[place : place + 1]).first() for place in (0, 1))
    if not some.dtype.is_temporal() or getattr(some.dtype, "time_unit", "") != "ns":
        kind = some.dtype if exact_types or rng.random() < 0.5 else None
        first, second = pl.lit(some[0], kind), pl.lit(some[1], kind)
    compare = rng.choice(COMPARISONS)
    return rng.choice(
        [
            compare(column, first),
            compare(first, column),
            ~compare(column, first),
            compare(column, first) | (column == second),
            compare(column, first) | column.is_null(),
            column.is_between(first, second, rng.choice(["both", "none"])),
            column.is_in(some.implode()),
            column.is_in(pl.lit(some.implode()).first()),
            column.is_in(some.to_list() if not exact_types else some.implode()),
        ]
    )


def of_another_type(rng, values):
    if values.dtype == pl.Datetime and not values.dtype.time_zone:
        return values.cast(pl.Datetime("us")) + dt.timedelta(microseconds=rng.choice([-1, 0, 1]))
    if values.dtype == pl.Decimal:
        return pl.Series([value + Decimal("0.0001") * rng.randint(-1, 1) for value in values])
    if values.dtype.is_numeric():
        return values.cast(pl.String).cast(pl.Float64) + rng.choice([0, 0, 0.5, -0.5])
    return values.cast(pl.String) if values.dtype == pl.Enum else values


def write_somehow(rng, frame):
    """Returns the path."""
    size, writer = rng.choice([1, 4, 20]), rng.choice(["polars", "arrow", "folders", "raymr"])
    kind = frame["a"].dtype
    if writer == "folders" and kind not in (pl.Binary, pl.Duration) and frame["a"].n_unique() < 30:
        frame.write_parquet("table", partition_by="a")
    elif writer == "raymr" and kind != pl.String:
        format = rng.choice(["parquet", "csv", "jsonl"])
        raymr.from_arrow(frame).write("table", format=format, partition_by="a")
    else:
        frame.write_parquet("table", row_group_size=size, use_pyarrow=writer == "arrow")
    return "table"


def check(seed):
    rng = random.Random(seed)
    rows = rng.choice([1, 8, 40])
    frame = pl.DataFrame({name: random_column(rng, rng.choice(FLAT_TYPES), rows) for name in "ab"})
    frame = frame.with_row_index("id").sort(rng.choice(["a", "b", "id"]), maintain_order=True)
    table = raymr.read_table(write_somehow(rng, frame))
    everything = table.to_polars()
    assert_same_rows(everything.select(frame.columns), frame)
    for _ in range(6):
        first, second = (random_condition(rng, frame, rng.choice("aab"), False) for _ in range(2))
        condition = rng.choice([first, first, first & second, first | second])
        try:
            wanted = everything.filter(everything.select(condition).to_series())
        except pl.exceptions.PolarsError:
            continue
        try:
            assert_same_rows(table.filter(condition).to_polars(), wanted)
        except (AssertionError, raymr.RaymrError) as error:
            error.add_note(f"{table.filter(condition).explain()}\n{frame}")
            raise
