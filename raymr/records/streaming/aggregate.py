"""Hadoop's `aggregate` reducer. A key such as `LongValueSum:the` names its own function."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.texts import Texts

BATCH_ROWS = 10_000


def _double(value: float) -> str:
    """As Java prints it."""
    if not np.isfinite(value):
        return {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")
    if not value or 1e-3 <= abs(value) < 1e7:
        return repr(float(value))
    digits, _, exponent = np.format_float_scientific(value, trim="0").partition("e")
    return f"{digits}E{int(exponent)}"


def _histogram(values: Iterable[str]) -> str:
    """The number of values, and the least, median, greatest, mean and deviation of their counts."""
    found = Counter[str]()
    for text in values:
        value, tab, count = text.rpartition("\t")
        found[value if tab else text] += int(count) if tab else 1
    counts = sorted(found.values())
    ranks = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
    mean, squares = sum(counts) / len(counts), 0.0
    for times in counts:  # in Hadoop's order, which decides the last digits
        squares += (times - mean) * (times - mean)
    spread = mean, math.sqrt(squares / len(counts))
    return "\t".join([*map(str, ranks), *map(_double, spread)])


FUNCTIONS: dict[str, Callable[[Iterable[str]], object]] = {
    "LongValueSum": lambda values: sum(map(int, values)),
    "LongValueMax": lambda values: max(map(int, values)),
    "LongValueMin": lambda values: min(map(int, values)),
    "DoubleValueSum": lambda values: _double(sum(map(float, values))),
    "StringValueMax": max,
    "StringValueMin": min,
    "UniqValueCount": lambda values: len(set(values)),
    "ValueHistogram": _histogram,
}


def aggregated(chunks: Iterable[Batch]) -> Iterator[Batch]:
    """From sorted pairs."""
    pairs = (
        pair for own in chunks for pair in zip(_texts(own.key), _texts(own.value), strict=True)
    )
    keys, values = list[str](), list[str]()
    for key, own in groupby(pairs, itemgetter(0)):
        name, colon, rest = key.partition(":")
        if not colon or name not in FUNCTIONS:
            raise InputError(
                f"aggregate takes keys like LongValueSum:KEY, not {key!r:.80}. "
                f"Its functions are {', '.join(FUNCTIONS)}."
            )
        try:
            values.append(str(FUNCTIONS[name](map(itemgetter(1), own))))
        except ValueError as error:
            raise InputError(f"aggregate cannot compute {key!r:.80}: {error}") from None
        keys.append(rest)
        if len(keys) == BATCH_ROWS:
            yield _batch(keys, values)
            keys, values = [], []
    yield _batch(keys, values)


def _texts(column: Texts) -> list[str]:
    """Latin-1 stands for any bytes, and keeps their order."""
    return [own.decode("latin-1") for own in column.to_arrow().view(pa.large_binary()).to_pylist()]


def _batch(keys: list[str], values: list[str]) -> Batch:
    key, value = (
        Texts.from_bytes(text.encode("latin-1") for text in own) for own in (keys, values)
    )
    return Batch(key=key, value=value)
