"""Columns of every type, with the values that go wrong most easily."""

import datetime as dt
from collections import Counter
from decimal import Decimal

import polars as pl

NAN, INF = float("nan"), float("inf")
START = dt.datetime(2026, 3, 29, 0, 30)
LEVELS = ["low", "medium", "high", "", "10", "9"]
# Each type, with its awkward values and a way to make ordinary ones from a number.
TYPES = {
    pl.Int8: ([-128, -1, -2, 127], lambda n: n % 100),
    pl.Int32: ([-(2**31), -1, -2, 2**31 - 1], int),
    pl.Int64: ([-(2**63), -1, -2, 2**61 - 1, 2**61, 2**63 - 1], int),
    pl.UInt32: ([2**32 - 1], int),
    pl.UInt64: ([2**61 - 1, 2**63, 2**64 - 1], int),
    pl.Float32: ([NAN, -0.0, INF, 0.1], lambda n: n / 10),
    pl.Float64: ([NAN, -0.0, -1.0, INF, -INF, 5e-324, 2.0**63], lambda n: n / 10),
    pl.String: (["", " ", "-1", "007", "NA", "a\0", 'é"\n,', "long " * 30], str),
    pl.Binary: ([b"", b"\0", b"\xfe", b"\xff"], lambda n: bytes([n % 256, n // 256])),
    pl.Boolean: ([True], lambda n: n % 3 == 0),
    pl.Date: ([dt.date.min, dt.date(1969, 12, 31)], lambda n: START.date() + dt.timedelta(n)),
    pl.Datetime("ms"): ([dt.datetime(1900, 1, 1)], lambda n: START + dt.timedelta(seconds=n)),
    pl.Datetime("ns", "Europe/Lisbon"): ([-1, 1, 1001], lambda n: 1_800_000_000 * 10**9 + 500 * n),
    pl.Duration("us"): ([dt.timedelta(microseconds=-1)], lambda n: dt.timedelta(minutes=n)),
    pl.Decimal(30, 3): ([Decimal("-0.001"), Decimal(-1), Decimal(2**70)], lambda n: Decimal(n) / 8),
    pl.Enum(LEVELS): ([""], lambda n: LEVELS[n % len(LEVELS)]),
    pl.List(pl.Int64): ([[], [None], [-1, -1]], lambda n: [n % 5, n][: 1 + n % 2]),
    pl.List(pl.String): ([[], [""], [None, "a,b"]], lambda n: [str(n)]),
    pl.Struct({"a": pl.Int64, "b": pl.String}): (
        [{"a": None, "b": None}],
        lambda n: {"a": n, "b": str(n % 2)},
    ),
}


def random_column(rng, kind, rows):
    awkward, ordinary = TYPES[kind]
    different, share = rng.choice([3, rows // 6 + 1, rows + 1]), rng.choice([0, 0.03, 0.3])
    values = [
        rng.choice([None, *awkward]) if rng.random() < share else ordinary(rng.randrange(different))
        for _ in range(rows)
    ]
    return pl.Series(values, dtype=kind)


def comparable(value):
    """Hashable, and equal for all NaNs."""
    if isinstance(value, dict):
        return comparable(list(value.values()))
    if isinstance(value, list | tuple):
        return tuple(map(comparable, value))
    return value if value == value else "not a number"


def rows_of(frame):
    """Times as their numbers, since Python's own have no nanoseconds."""
    return list(map(comparable, frame.with_columns(pl.selectors.datetime().to_physical()).rows()))


def assert_same_rows(found, wanted, in_order=False):
    assert found.columns == wanted.columns
    found, wanted = rows_of(found), rows_of(wanted)
    extra, missing = Counter(found) - Counter(wanted), Counter(wanted) - Counter(found)
    difference = f"extra {list(extra)[:3]}, missing {list(missing)[:3]}"
    assert not extra, difference
    assert not missing, difference
    assert not in_order or found == wanted, "the order differs"
