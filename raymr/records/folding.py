"""`reduce_by_key` before the shuffle: pairs are folded into a dict as a function yields them."""

import datetime as dt
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from types import NoneType
from typing import Any, NoReturn

from raymr.base.errors import RaymrError
from raymr.columns.batch import Batch
from raymr.engine.context import memory
from raymr.engine.shuffle.mapper import NewCombiner, combine_chunks, is_trial_over
from raymr.records.chunk import HasRecords
from raymr.records.copies import Copier
from raymr.records.frozen import MUTABLE, SCALARS, is_record_type, weight, weight_of_items
from raymr.records.loop import Shortcut
from raymr.records.pairs import Yields, as_pairs, batch_pairs, not_a_pair
from raymr.records.user_code import Shipped, blame, show

# A dict compares these as raymr compares keys.
EXACT_KEYS = {str, int, bytes, bool, NoneType, dt.date, dt.datetime, dt.timedelta}
# What a dict needs for an entry, with a number as its value.
ENTRY_BYTES = 100
# The limits are looked at after so many pairs, or sooner if the pairs are large.
STRETCH_PAIRS = 16_384
STRETCH_BYTES = 2**20
# With more keys for each pair than this, the dict misses the CPU's cache and saves too little.
WORTHWHILE = 0.7
ABSENT = object()
# What `Fold._add` does with a number for a text or an integer that it has met before.
SHORTCUT = """
match {record}:
    case key, value if type(value) in SCALARS and (type(key) is str or type(key) is int):
        total = totals.get(key, ABSENT)
        if total is not ABSENT:
            try:
                totals[key] = fold_function(total, value)
            except (Exception, SystemExit) as error:
                fold.blame(key, error)
            fold.pairs += 1
            continue"""


def fold_pairs(
    function: Shipped, new_combiner: NewCombiner, chunks: Iterable[HasRecords]
) -> Iterator[Batch]:
    """Pairs that are in chunks already are combined as columns, and so are those for a class."""
    if not isinstance(chunks, Yields) or chunks.has_columns or function.is_class:
        yield from combine_chunks(as_pairs(chunks), new_combiner)
        return
    fold = Fold(function)
    batches = chain(chunks.run(fold), fold.empty())
    for batch in batches:
        yield batch
        if fold.has_odd_keys:
            yield from combine_chunks(batches, new_combiner)
    function.flush_nothing()


class Fold:
    """It stops for good if keys do not repeat, or at a key that a dict might compare wrongly.

    It first gives all that it holds, so each key's values stay in order.
    """

    def __init__(self, function: Shipped) -> None:
        self.has_odd_keys = False
        self._name = function.name
        self._function = function.start()
        self._copy = Copier().copy
        self._totals: dict[object, object] = {}
        self.pairs = 0
        self._bytes = 0  # of all the values, since a total may keep each of them
        self._has_stopped = False
        names = {"fold": self, "fold_function": self._function, "totals": self._totals}
        self.shortcut = Shortcut(SHORTCUT, names | {"SCALARS": SCALARS, "ABSENT": ABSENT})

    def __call__(self, records: Iterable[object]) -> Iterator[Batch]:
        unread = iter(records)
        limit = memory() // 4
        while not self._has_stopped:
            before = self.pairs
            if odd := self._add(islice(unread, STRETCH_PAIRS), min(limit, STRETCH_BYTES)):
                self.has_odd_keys = self._has_stopped = True
                unread = chain(odd, unread)
            elif self.pairs == before:
                return
            is_full = self._bytes >= limit
            if is_full or is_trial_over(self.pairs, self._bytes - ENTRY_BYTES * len(self._totals)):
                self._has_stopped |= len(self._totals) > WORTHWHILE * self.pairs
            if is_full or self._has_stopped:
                yield from self.empty()
        yield from batch_pairs(unread)

    def empty(self) -> Iterator[Batch]:
        yield from batch_pairs(self._totals.items())
        self._totals.clear()
        self.pairs = self._bytes = 0

    def blame(self, key: object, error: BaseException) -> NoReturn:
        if isinstance(error, RaymrError):
            raise error
        blame(self._name, f"on the key {show(key)}", error)

    def _add(self, records: Iterator[Any], room: int) -> list[object]:
        """Folds pairs until they take this `room`. It returns a pair that it cannot take, if any.

        This runs for every pair, so the usual keys and values are told without a call.
        """
        function = self._function
        totals = self._totals
        find = totals.get
        odd = []
        pairs = size = 0
        for record in records:
            match record:
                case key, value:
                    pass
                case _:
                    raise not_a_pair(record)
            if type(key) is not str and type(key) is not int and not _is_exact(key):
                odd.append(record)
                break
            pairs += 1
            fold = function
            if type(value) not in SCALARS:
                value_size = weight_of_items(value) if type(value) is tuple else weight(value)
                if value_size == MUTABLE:
                    value, value_size = self._copy(value)
                    fold = self._fold_mutable
                size += value_size
            total = find(key, ABSENT)
            if total is ABSENT:
                totals[key] = value
                size += ENTRY_BYTES + (len(key) if type(key) is str else weight(key))
            else:
                try:
                    totals[key] = fold(total, value)
                except (Exception, SystemExit) as error:
                    self.blame(key, error)
            if size > room:
                break
        self.pairs += pairs
        self._bytes += size
        return odd

    def _fold_mutable(self, total: object, value: object) -> object:
        """A result that the function still holds is copied, or the next key's would change it."""
        result = self._function(total, value)
        if result is total or result is value:
            return result
        unshared = object()
        is_shared = sys.getrefcount(result) > sys.getrefcount(unshared)
        return self._copy(result)[0] if is_shared else result


def _is_exact(key: Any) -> bool:  # noqa: ANN401
    """NaN equals no other NaN in a dict, and a subclass may have an `__eq__` of its own."""
    kind = type(key)
    if kind is tuple or _is_plain_named_tuple(kind):
        for part in key:
            if type(part) not in EXACT_KEYS:
                return all(map(_is_exact, key))
        return True
    return kind in EXACT_KEYS or (kind is float and key == key)


def _is_plain_named_tuple(kind: Any) -> bool:  # noqa: ANN401
    return is_record_type(kind) and kind.__eq__ is tuple.__eq__ and kind.__hash__ is tuple.__hash__
