"""Hadoop's `aggregate` reducer. A key such as `LongValueSum:the` names its own function."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import groupby
from operator import add, itemgetter

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.texts import Texts

BATCH_ROWS = 10_000


def _java_double(value: float) -> str:
    if not np.isfinite(value):
        return {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")
    if not value or 1e-3 <= abs(value) < 1e7:
        return repr(float(value))
    digits, _, exponent = np.format_float_scientific(value, trim="0").partition("e")
    return f"{digits}E{int(exponent)}"


def _sum_doubles(values: Iterable[str]) -> str:
    """From Python 3.12 on, `sum` makes up for rounding, and so would differ from Java."""
    return _java_double(reduce(add, map(float, values), 0.0))


def _histogram(values: Iterable[str]) -> str:
    """The number of values, and the least, median, greatest, mean and deviation of their counts."""
    found = Counter[str]()
    for text in values:
        value, tab, count = text.rpartition("\t")
        found[value if tab else text] += int(count) if tab else 1
    counts = sorted(found.values())
    ranks = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
    mean = sum(counts) / len(counts)
    squares = 0.0
    for times in counts:  # in Hadoop's order, which decides the last digits
        squares += (times - mean) * (times - mean)
    spread = mean, math.sqrt(squares / len(counts))
    return "\t".join([*map(str, ranks), *map(_java_double, spread)])


FUNCTIONS: dict[str, Callable[[Iterable[str]], object]] = {
    "LongValueSum": lambda values: sum(map(int, values)),
    "LongValueMax": lambda values: max(map(int, values)),
    "LongValueMin": lambda values: min(map(int, values)),
    "DoubleValueSum": _sum_doubles,
    "StringValueMax": max,
    "StringValueMin": min,
    "UniqValueCount": lambda values: len(set(values)),
    "ValueHistogram": _histogram,
}


def aggregate_pairs(chunks: Iterable[Batch]) -> Iterator[Batch]:
    """The pairs have to be sorted by key."""
    pairs = (
        pair
        for chunk in chunks
        for pair in zip(_decode(chunk, "key"), _decode(chunk, "value"), strict=True)
    )
    keys: list[str] = []
    values: list[str] = []
    for key, group in groupby(pairs, itemgetter(0)):
        name, colon, rest = key.partition(":")
        if not colon or name not in FUNCTIONS:
            raise InputError(
                f"aggregate takes keys like LongValueSum:KEY, not {_quote(key)}. "
                f"Its functions are {', '.join(FUNCTIONS)}."
            )
        try:
            values.append(str(FUNCTIONS[name](map(itemgetter(1), group))))
        except ValueError as error:
            raise InputError(f"aggregate cannot compute {_quote(key)}: {error}") from None
        keys.append(rest)
        if len(keys) == BATCH_ROWS:
            yield Batch(key=_encode(keys), value=_encode(values))
            keys, values = [], []
    yield Batch(key=_encode(keys), value=_encode(values))


def _decode(pairs: Batch, name: str) -> list[str]:
    """Latin-1 stands for any bytes, and keeps their order."""
    return [raw.decode("latin-1") for raw in pairs.arrow(name).view(pa.large_binary()).to_pylist()]


def _encode(texts: list[str]) -> Texts:
    return Texts.from_bytes(text.encode("latin-1") for text in texts)


def _quote(key: str) -> str:
    """For a message, which shows the key's bytes as UTF-8."""
    return repr(key.encode("latin-1").decode(errors="replace"))[:80]
