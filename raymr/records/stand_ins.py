"""The functions that stand in for a user's, in steps such as `count_by` and `distinct`."""

import json
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from raymr.base.errors import InputError
from raymr.records.blaming import show
from raymr.records.frozen import MUTABLE, weight

K = TypeVar("K")
T = TypeVar("T")

_DECODER = json.JSONDecoder()


def parse_json(text: str) -> object:
    """`json.loads` in half the time, for a text that is known to be valid and trimmed."""
    return _DECODER.raw_decode(text)[0]


def itself(record: T) -> T:
    return record


def copier_of(zero: T) -> Callable[[], T]:
    """It copies the value as it is now."""
    if weight(zero) != MUTABLE:
        return partial(itself, zero)
    if type(zero) in (list, set, dict) and not zero:
        return type(zero)
    return partial(deepcopy, deepcopy(zero))


@dataclass(frozen=True)
class Fields:
    """A key function that reads named fields of rows, named tuples or dicts."""

    names: tuple[str, ...]
    bare: bool = False
    nulls_first: bool = False

    def __call__(self, record: Any) -> object:  # noqa: ANN401
        try:
            fields = record if isinstance(record, dict) else record._asdict()
            values = tuple(fields[name] for name in self.names)
        except (AttributeError, KeyError):
            raise InputError(f"{show(record)} lacks a field of {list(self.names)}.") from None
        if self.nulls_first:
            return tuple((value is not None, value) for value in values)
        return values[0] if self.bare else values


def total(key: K, counts: Iterable[int]) -> Iterator[tuple[K, int]]:
    yield key, sum(counts)


def first(key: object, records: Iterator[T]) -> Iterator[T]:
    yield next(records)
