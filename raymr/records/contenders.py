"""Dropping the records that cannot be among the first few of a sort, before they are stored."""

from collections.abc import Iterable, Iterator
from typing import Any

# The cut-off moves each time that at least so many more records have passed it.
MIN_NEW_KEYS = 256
# Beyond this limit, the keys that are held would take much memory, and few records be dropped.
MAX_LIMIT = 10_000
MAX_KEY_LENGTH = 1000


class Contenders:
    """Only keys that Python orders as raymr does can become the cut-off. NaN is no such key."""

    def __init__(self, limit: int, reverse: bool) -> None:
        self._limit = limit
        self._reverse = reverse
        self._best: list[Any] = []
        self._cut_off: Any = None

    def among(self, keyed: Iterable[Any]) -> Iterator[object]:
        """Of (key, record) pairs, all but those that `limit` earlier ones are known to beat."""
        reverse = self._reverse
        cut_off = self._cut_off
        for pair in keyed:
            key = pair[0]
            try:
                if type(key) is type(cut_off) and (key < cut_off if reverse else cut_off < key):
                    continue
            except (TypeError, ValueError, ArithmeticError):  # the sort itself reports it
                pass
            if _is_plain(key):
                cut_off = self._admit(key)
            yield pair

    def _admit(self, key: object) -> object:
        self._best.append(key)
        if len(self._best) >= 2 * self._limit + MIN_NEW_KEYS:
            try:
                self._best = sorted(self._best, reverse=self._reverse)[: self._limit]
                self._cut_off = self._best[-1]
            except TypeError:
                self._best = []
        return self._cut_off


def _is_plain(key: object) -> bool:
    if type(key) is tuple:
        return all(map(_is_plain, key))
    if type(key) is str:
        return len(key) <= MAX_KEY_LENGTH
    return type(key) is int or (type(key) is float and key == key)
