"""Lines as keys and values, and how Hadoop sorts and partitions those keys."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch, Column
from raymr.columns.numbers import parse_integers
from raymr.columns.sort_key import SortColumn, by
from raymr.columns.texts import Texts
from raymr.engine.compiled import Array, Out, kernel
from raymr.engine.errors import InputError

SPEC = re.compile(
    r"\s*-(?:k\s*([1-9]\d*)(?:\.([1-9]\d*))?([nr]*)(?:,([1-9]\d*)(?:\.(\d+))?([nr]*))?|([nr]+))\s*"
)
LEADING_NUMBER = r"^(?P<whole>-?[0-9]*)(?P<fraction>(?:\.[0-9]+)?)"


class Spec(NamedTuple):
    """A part of a key, as `sort -k` names it. A last field or character of 0 is the end."""

    first_field: int = 1
    first_character: int = 1
    last_field: int = 0
    last_character: int = 0
    flags: str = ""


def parse_specs(options: str) -> tuple[Spec, ...]:
    if SPEC.sub("", options).strip():
        raise InputError(f"{options!r} are no key options that raymr knows, such as -k2,2nr.")
    found = list(SPEC.finditer(options))
    general = "".join(own[7] or "" for own in found)
    specs = tuple(
        Spec(
            int(own[1]),
            int(own[2] or 1),
            int(own[4] or 0),
            int(own[5] or 0),
            own[3] + (own[6] or "") or general,
        )
        for own in found
        if own[1]
    )
    return specs or (Spec(flags=general),) * bool(general)


class Fields(NamedTuple):
    """A line's key is its first `in_key` fields. One with no more than those is all key."""

    separator: bytes
    in_key: int

    def pairs(self, lines: Texts) -> Batch:
        ends = _field_ends(lines, self.separator, self.in_key)
        starts = np.minimum(ends + len(self.separator), lines.ends)
        return Batch(
            key=Texts(lines.data, lines.starts, ends), value=Texts(lines.data, starts, lines.ends)
        )


@dataclass(frozen=True)
class KeyRules:
    """Without `partition`, the whole key chooses the reducer."""

    separator: bytes
    order: tuple[Spec, ...]
    partition: tuple[Spec, ...] | None

    def argsort(self, pairs: Batch) -> Array:
        """Keys that the options leave tied go by their bytes, so equal ones stay together."""
        columns, order = dict[str, Column](), list[SortColumn]()
        for spec in self.order:
            part = self._part(pairs.key, spec)
            for column in _as_numbers(part) if "n" in spec.flags else [part]:
                columns[name := str(len(columns))] = column
                order.append(SortColumn(name, descending="r" in spec.flags))
        return by(*order, "key").argsort(Batch(key=pairs.key, **columns))

    def reducers(self, keys: Texts, count: int) -> Array:
        """By Java's hash, so that each reducer gets the keys that it would get from Hadoop."""
        hashes = np.full(len(keys), self.partition is None, np.uint32)
        for part in [self._part(keys, spec) for spec in self.partition or ()] or [keys]:
            _add_to_hashes(part.data.view(np.int8), part.starts, part.ends, hashes)
        return ((hashes & 0x7FFFFFFF) % count).astype(np.int32)

    def _part(self, keys: Texts, spec: Spec) -> Texts:
        def start_of(field: int) -> Array:
            if field == 1:
                return keys.starts
            return _field_ends(keys, self.separator, field - 1) + len(self.separator)

        ends = keys.ends
        if spec.last_character:
            ends = np.minimum(start_of(spec.last_field) + spec.last_character, ends)
        elif spec.last_field:
            ends = _field_ends(keys, self.separator, spec.last_field)
        return Texts(
            keys.data, np.minimum(start_of(spec.first_field) + spec.first_character - 1, ends), ends
        )


@dataclass(frozen=True)
class Reducers:
    """The partitioner."""

    rules: KeyRules
    count: int

    def __call__(self, chunk: Batch) -> Array:
        return self.rules.reducers(chunk.key, self.count)


def _field_ends(texts: Texts, separator: bytes, number: int) -> Array:
    ends = np.empty(len(texts), np.int64)
    _find_separators(
        texts.data, texts.starts, texts.ends, np.frombuffer(separator, np.uint8), number, ends
    )
    return ends


def _as_numbers(texts: Texts) -> Iterator[Array]:
    """What each text starts with, or 0. Its whole part breaks the ties of floats past 2^53."""
    from pyarrow import compute

    parts = compute.extract_regex(texts.to_arrow().view(pa.large_binary()), LEADING_NUMBER)
    whole, fraction = (own.view(pa.large_string()) for own in parts.flatten())
    whole = compute.replace_substring_regex(whole, "^(-?)$", r"\10")
    number = compute.binary_join_element_wise(whole, fraction, pa.scalar("", pa.large_string()))
    yield (values := arrow.to_numpy(number.cast(pa.float64())))
    integers, plain = parse_integers(Texts.from_arrow(whole))
    yield np.where(plain & (np.abs(values) >= 2**53), integers, 0)


@kernel
def _find_separators(
    data: Array, starts: Array, ends: Array, separator: Array, number: int, found: Out
) -> None:
    """Where each text has its nth separator, or else its end."""
    for row in range(len(starts)):
        at, left, found[row] = starts[row], number, ends[row]
        while left and at + len(separator) <= ends[row]:
            same = 0
            while same < len(separator) and data[at + same] == separator[same]:
                same += 1
            if same == len(separator) and not (left := left - 1):
                found[row] = at
            at += same if same == len(separator) else 1


@kernel
def _add_to_hashes(data: Array, starts: Array, ends: Array, hashes: Out) -> None:
    for row in range(len(starts)):
        for at in range(starts[row], ends[row]):
            hashes[row] = 31 * np.int64(hashes[row]) + data[at]
