"""The functions that stand in for a user's, in steps such as `count_by` and `distinct`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from raymr.base.errors import InputError
from raymr.records.user_code import show


def itself(record: Any) -> Any:
    return record


@dataclass(frozen=True)
class Fields:
    """A key function that reads named fields of rows, named tuples or dicts."""

    names: tuple[str, ...]
    bare: bool = False
    nulls_first: bool = False

    def __call__(self, record: Any) -> Any:
        try:
            fields = record if isinstance(record, dict) else record._asdict()
            values = tuple(fields[name] for name in self.names)
        except (AttributeError, KeyError):
            raise InputError(f"{show(record)} lacks a field of {list(self.names)}.") from None
        if self.nulls_first:
            return tuple((value is not None, value) for value in values)
        return values[0] if self.bare else values


def total(key: Any, counts: Iterable[int]) -> Iterator[tuple[Any, int]]:
    yield key, sum(counts)


def first(key: Any, records: Iterator[Any]) -> Iterator[Any]:
    yield next(records)


def first_pair(key: Any, records: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
    yield key, next(records)
