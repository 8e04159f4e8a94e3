"""The one hash. Equal values get equal hashes in every process, whatever their width, and whether
they come as a column or as Python objects.

A number's hash is Python's own: its value modulo a prime, which is the same for 6, 6.0 and
Decimal("6.00"). The hashes are not well mixed; the partitioner does that.
"""

import datetime as dt
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow, uuids
from raymr.columns.batch import Batch, Column, as_arrow
from raymr.columns.keys import Keys
from raymr.columns.lists import ranges
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, helper, high_product, kernel, scramble

U = np.uint64
PRIME = 2**61 - 1
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
EPOCH, MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)


@dataclass(frozen=True)
class HashOf:
    """Hashes a batch's rows by these columns: as one value, or as a tuple of several."""

    names: tuple[str, ...]

    def __call__(self, batch: Batch) -> Array:
        hashes = [hash_column(batch.columns[name]) for name in self.names]
        return hashes[0] if len(hashes) == 1 else _of_fields(hashes, len(batch))


def hash_column(column: Column) -> Array:
    """A null's hash is 0."""
    if isinstance(column, Texts):
        column = Keys.parse(column)
    if isinstance(column, Keys):
        return column.codes
    if isinstance(column, np.ndarray):
        return _of_numbers(column)
    array, types = as_arrow(column), pa.types
    array = uuids.to_text(array) if array.type == pa.uuid() else arrow.unwrapped(array)
    if types.is_null(kind := array.type):
        return np.zeros(len(array), np.int64)
    if arrow.is_text(kind) or arrow.is_bytes(kind):
        return hash_column(Texts.of_bytes(array))
    if arrow.is_list(kind):
        return _of_sequences(hash_column(array.flatten()), arrow.list_sizes(array))
    if types.is_struct(kind):
        return _of_fields([*map(hash_column, array.flatten())], len(array)) * ~arrow.nulls(array)
    if types.is_decimal128(kind):
        hashes = np.empty(len(array), np.int64)
        _hash_decimals(arrow.to_numpy(array), U(pow(10, -kind.scale, PRIME)), hashes)
        return _without_minus_one(hashes)
    if types.is_decimal(kind):
        return hash_values(array.to_pylist())
    if not types.is_primitive(kind) or types.is_interval(kind):
        raise InputError(f"A column of {kind} cannot be a key.")
    if unit := getattr(kind, "unit", None):  # in microseconds, as Python has them
        times = arrow.to_numpy(array).astype(np.int64, copy=False)
        return _of_numbers(times // 1000 if unit == "ns" else times * (NANOSECONDS[unit] // 1000))
    return _of_numbers(arrow.to_numpy(array))


def hash_values(values: Sequence[Any]) -> Array:
    """For None, numbers, text, bytes, dates and times, and tuples of those."""
    kinds = set(map(type, values))
    if len(kinds) != 1:
        rows, hashes = defaultdict(list), np.empty(len(values), np.int64)
        for row, value in enumerate(values):
            rows[type(value)].append(row)
        for own in rows.values():
            hashes[own] = hash_values([values[row] for row in own])
        return hashes
    if issubclass(kind := kinds.pop(), tuple):
        sizes = np.fromiter(map(len, values), np.int64, len(values))
        return _of_sequences(hash_values(list(chain.from_iterable(values))), sizes)
    if issubclass(kind, str):
        return hash_column(Texts.from_bytes(v.encode(errors="surrogatepass") for v in values))
    if issubclass(kind, bytes):
        return hash_column(Texts.from_bytes(values))
    numbers = values if kind is int else map(_as_number, values)
    return np.fromiter(map(hash, numbers), np.int64, len(values))


def _as_number(value: Any) -> Any:
    if isinstance(value, dt.time):
        value = dt.datetime.combine(EPOCH, value)
    if isinstance(value, dt.datetime):
        offset = value.replace(fold=0).utcoffset()  # equality ignores the fold
        value = value.replace(tzinfo=None) - EPOCH - (offset or dt.timedelta())
    if isinstance(value, dt.timedelta):
        return value // MICROSECOND
    if isinstance(value, dt.date):
        return (value - EPOCH.date()).days
    return 0 if value is None or value != value else value


def _of_numbers(numbers: Array) -> Array:
    if numbers.dtype.kind == "f":
        finite = np.nan_to_num(numbers.astype(np.float64), posinf=0, neginf=0)
        fractions, exponents = np.frexp(np.abs(finite))
        digits, turn = (fractions * 2.0**53).astype(U), ((exponents - 53) % 61).astype(U)
        hashes = (digits << turn & U(PRIME) | digits >> U(61) - turn).astype(np.int64)
        hashes[np.isinf(numbers)] = sys.hash_info.inf
        return _without_minus_one(np.where(numbers < 0, -hashes, hashes))
    least, most = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    if max(most, -least) >= PRIME:
        numbers = np.fmod(numbers, PRIME)
    hashes = numbers.astype(np.int64, copy=False)
    return _without_minus_one(hashes) if least < 0 else hashes


def _without_minus_one(hashes: Array) -> Array:
    """Python gives -2 in its place."""
    return hashes - (hashes == -1)


def _of_fields(fields: list[Array], rows: int) -> Array:
    sums = np.zeros(rows, np.int64)
    for place, hashes in enumerate(fields):
        sums += _mixed(hashes, np.full(rows, place))
    return sums


def _of_sequences(items: Array, sizes: Array) -> Array:
    mixed = _mixed(items, ranges(np.zeros_like(sizes), sizes))
    return np.diff(np.append(0, np.cumsum(mixed))[np.append(0, np.cumsum(sizes))])


def _mixed(hashes: Array, places: Array) -> Array:
    mixed = np.empty(len(hashes), np.int64)
    _mix(hashes.astype(np.int64, copy=False), places, mixed)
    return mixed


@kernel
def _mix(hashes: Array, places: Array, mixed: Out) -> None:
    for row in range(len(hashes)):
        mixed[row] = scramble(U(hashes[row]) + U(places[row] + 1) * U(0x9E3779B97F4A7C15))


@helper
def _residue(high: np.uint64, low: np.uint64) -> np.uint64:
    """Of a 128-bit number. 2**64 leaves 8."""
    return (high % U(PRIME) * U(8) % U(PRIME) + low % U(PRIME)) % U(PRIME)


@kernel
def _hash_decimals(halves: Array, per_unit: np.uint64, hashes: Out) -> None:
    for row in range(len(hashes)):
        low, high, negative = U(halves[row, 0]), U(halves[row, 1]), halves[row, 1] < 0
        if negative:
            low, high = ~low + U(1), ~high + U(low == 0)
        units = _residue(high, low)
        value = np.int64(_residue(high_product(units, per_unit), units * per_unit))
        hashes[row] = -value if negative else value
