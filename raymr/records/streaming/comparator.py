"""The order of Hadoop's KeyFieldBasedComparator."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import SortColumn, by
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, helper, kernel
from raymr.records.streaming.keys import Part, Spec

MINUS, POINT, ZERO, NINE = b"-.09"

# A column to sort by, and whether its largest values come first.
Criterion = tuple[Array | Texts, bool]


@dataclass(frozen=True)
class Comparator:
    """Keys that the specs leave tied go by their bytes, so equal ones stay together."""

    separator: bytes
    specs: tuple[Spec, ...]

    def argsort(self, pairs: Batch) -> Array:
        keys = pairs.column("key", Texts)
        columns: dict[str, Array | Texts] = {}
        order: list[SortColumn] = []
        for spec in self.specs:
            part = spec.part_of(keys, self.separator)
            criteria = _number_criteria(part) if "n" in spec.flags else _text_criteria(part)
            for column, descending in criteria:
                name = str(len(columns))
                columns[name] = column
                order.append(SortColumn(name, descending != ("r" in spec.flags)))
        return by(*order, "key").argsort(Batch(key=keys, **columns))


def _text_criteria(part: Part) -> Iterator[Criterion]:
    """Missing parts come first, and then those whose length is negative."""
    yield part.is_missing.astype(np.int8), True
    yield np.where(part.is_missing, 0, np.minimum(part.lengths, 0)), False
    yield part.texts, False


def _number_criteria(part: Part) -> Iterator[Criterion]:
    """By the number that each text starts with, or 0, however many digits it has."""
    texts = part.texts
    sizes, starts, ends, ties = np.empty((4, len(texts)), np.int64)
    _read_numbers(texts.data.view(np.int8), texts.starts, texts.ends, sizes, starts, ends, ties)
    yield part.is_missing.astype(np.int8), True
    yield sizes, False
    # Among numbers of one size, the digits decide: upwards if positive, and downwards if negative.
    yield Texts(texts.data, starts, np.where(sizes > 0, ends, starts)), False
    yield Texts(texts.data, starts, np.where(sizes < 0, ends, starts)), True
    yield np.where(part.is_missing, 0, ties), False


@helper
def _skip_bytes(data: Array, at: int, end: int, least: int, most: int) -> int:
    while at < end and least <= data[at] <= most:
        at += 1
    return at


@kernel
def _read_numbers(
    data: Array, starts: Array, ends: Array, sizes: Out, firsts: Out, lasts: Out, ties: Out
) -> None:
    """A number's digits, without the zeros that add nothing, run from `firsts` to `lasts`.

    Its size has its sign, and grows with the digits before its point. Hadoop orders equal whole
    numbers by the byte after them, or by their first byte if nothing follows: those are the `ties`.
    """
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        sign = -1 if start < end and data[start] == MINUS else 1
        first = _skip_bytes(data, start + 1 if sign < 0 else start, end, ZERO, ZERO)
        point = last = _skip_bytes(data, first, end, ZERO, NINE)
        tie = data[start]
        if point < end and data[point] == POINT:
            last = _skip_bytes(data, point + 1, end, ZERO, NINE)
            while last > point and data[last - 1] in (ZERO, POINT):
                last -= 1
        elif point < end:
            tie = data[point]
        sizes[row] = sign * (point - first + 1) if last > first else 0
        firsts[row], lasts[row] = first, last
        ties[row] = sign * tie if last == point else 0
        if sign < 0 and last == first:
            ties[row] = ZERO
