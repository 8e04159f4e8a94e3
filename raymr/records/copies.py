"""Copies of users' values that share nothing mutable with them. Most need no pickle."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from raymr.records.frozen import (
    MUTABLE,
    SCALAR_BYTES,
    SCALARS,
    TEXT_BYTES,
    Freezer,
    is_plain_class,
    thaw,
    weight,
    weight_of_items,
)


class NeedsPickleError(Exception):
    """The value holds an object of another type than the usual ones, or holds one twice."""


class Copier:
    def __init__(self) -> None:
        self._freezer = Freezer()

    def copy(self, value: object) -> tuple[object, int]:
        """The copy and its size. What is immutable, or has no pickle, comes back as it is."""
        if isinstance(value, tuple) and (size := weight(value)) != MUTABLE:
            return value, size
        try:
            return _copy_tree(value, set())
        except (NeedsPickleError, RecursionError):
            item, size = self._freezer.seal(value)
            return thaw(item), size


def _copy_tree(value: Any, seen: set[int]) -> tuple[Any, int]:  # noqa: ANN401
    kind = type(value)
    if id(value) in seen:
        raise NeedsPickleError
    seen.add(id(value))
    if kind is list:
        copy = value.copy()
        return copy, _copy_members(copy, enumerate(value), seen)
    if kind is dict or kind is Counter:
        copy = dict.__new__(kind)
        dict.update(copy, value)
        return copy, _weight_of_keys(value) + _copy_members(copy, value.items(), seen)
    if kind is set or kind is frozenset:
        return value.copy(), _weight_of_keys(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy("K"), TEXT_BYTES + value.nbytes
    size = weight(value)
    if size != MUTABLE:
        seen.remove(id(value))  # it may well be there twice
        return value, size
    if kind is tuple:
        items = list(value)
        size = _copy_members(items, enumerate(value), seen)
        return tuple(items), size
    if not is_plain_class(kind):
        raise NeedsPickleError
    copy = object.__new__(kind)
    state = vars(value)
    vars(copy).update(state)
    return copy, _copy_members(vars(copy), state.items(), seen)


def _copy_members(copy: Any, members: Iterable[tuple[Any, Any]], seen: set[int]) -> int:  # noqa: ANN401
    """Makes a shallow copy a deep one, and returns its size."""
    size = TEXT_BYTES + SCALAR_BYTES * len(copy)
    for place, member in members:
        if type(member) is str:
            size += len(member)
        elif type(member) not in SCALARS:
            copy[place], member_size = _copy_tree(member, seen)
            size += member_size
    return size


def _weight_of_keys(keys: set[object] | dict[object, object]) -> int:
    size = weight_of_items(keys)
    if size == MUTABLE:
        raise NeedsPickleError
    return size
