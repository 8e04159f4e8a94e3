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
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.column import Column
from raymr.columns.keys import Keys
from raymr.columns.lists import expand_ranges
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, helper, high_product, kernel, scramble

types = pa.types
U = np.uint64
PRIME = 2**61 - 1
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)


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
    return _of_arrow(as_arrow(column))


def _of_arrow(array: pa.Array) -> Array:
    array = uuids.to_text(array) if array.type == pa.uuid() else arrow.storage_of(array)
    kind = array.type
    if types.is_null(kind):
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
    if unit := getattr(kind, "unit", None):  # Times count in microseconds, as Python's do.
        times = arrow.to_numpy(array).astype(np.int64, copy=False)
        return _of_numbers(times // 1000 if unit == "ns" else times * (NANOSECONDS[unit] // 1000))
    return _of_numbers(arrow.to_numpy(array))


def hash_values(values: Sequence[object]) -> Array:
    """For None, numbers, text, bytes, dates and times, and tuples of those."""
    kinds = set(map(type, values))
    if len(kinds) != 1:
        return _of_mixed_values(values)
    kind = kinds.pop()
    alike: Sequence[Any] = values  # A test of `kind` tells mypy nothing about the values.
    if issubclass(kind, tuple):
        sizes = np.fromiter(map(len, alike), np.int64, len(alike))
        return _of_sequences(hash_values(list(chain.from_iterable(alike))), sizes)
    if issubclass(kind, str):
        return hash_column(Texts.from_bytes(text.encode(errors="surrogatepass") for text in alike))
    if issubclass(kind, bytes):
        return hash_column(Texts.from_bytes(alike))
    numbers = values if kind is int else map(_as_number, values)
    return np.fromiter(map(hash, numbers), np.int64, len(values))


def _of_mixed_values(values: Sequence[object]) -> Array:
    rows_by_type = defaultdict(list)
    for row, value in enumerate(values):
        rows_by_type[type(value)].append(row)
    hashes = np.empty(len(values), np.int64)
    for rows in rows_by_type.values():
        hashes[rows] = hash_values([values[row] for row in rows])
    return hashes


def _as_number(value: object) -> object:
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
        digits = (fractions * 2.0**53).astype(U)
        # Modulo the prime, multiplying by a power of two rotates the 61 bits.
        turn = ((exponents - 53) % 61).astype(U)
        hashes = (digits << turn & U(PRIME) | digits >> U(61) - turn).astype(np.int64)
        hashes[np.isinf(numbers)] = sys.hash_info.inf
        return _without_minus_one(np.where(numbers < 0, -hashes, hashes))
    least, most = int(numbers.min(initial=0)), int(numbers.max(initial=0))
    if max(most, -least) >= PRIME:
        numbers = np.fmod(numbers, PRIME)
    hashes = numbers.astype(np.int64, copy=False)
    return _without_minus_one(hashes) if least < 0 else hashes


def _without_minus_one(hashes: Array) -> Array:
    """Python's `hash` never gives -1, but -2 in its place."""
    return hashes - (hashes == -1)


def _of_fields(fields: list[Array], rows: int) -> Array:
    sums = np.zeros(rows, np.int64)
    for place, hashes in enumerate(fields):
        sums += _mixed(hashes, np.full(rows, place))
    return sums


def _of_sequences(items: Array, sizes: Array) -> Array:
    mixed = _mixed(items, expand_ranges(np.zeros_like(sizes), sizes))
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
    """A 128-bit number modulo `PRIME`. The high half counts 8 times, as 2**64 % PRIME is 8."""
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
