"""`reduce_by_key` before the shuffle: pairs are folded into a dict as a function yields them."""

import datetime as dt
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from types import NoneType
from typing import Any

from raymr.base.errors import RaymrError
from raymr.columns.batch import Batch
from raymr.engine.context import memory
from raymr.engine.shuffle.mapper import NewCombiner, combine_chunks, is_trial_over
from raymr.records.blaming import blame, show
from raymr.records.chunk import HasRecords
from raymr.records.copies import Copier
from raymr.records.frozen import MUTABLE, SCALAR_BYTES, SCALARS, is_record_type, weight
from raymr.records.pairs import Yields, as_pairs, batch_pairs, not_a_pair
from raymr.records.user_code import Shipped

# A dict compares these as raymr compares keys.
EXACT_KEYS = {str, int, bytes, bool, NoneType, dt.date, dt.datetime, dt.timedelta}
# What a dict needs for an entry, with a number as its value.
ENTRY_BYTES = 80
# The limits are looked at after so many pairs, or sooner if the pairs are large.
STRETCH_PAIRS = 16_384
STRETCH_BYTES = 2**20
# With more keys for each pair than this, the dict misses the CPU's cache and saves too little.
WORTHWHILE = 0.7
# With more keys than this, numbers are combined faster as columns, whose kernels hide the misses.
MAX_KEYS_OF_NUMBERS = 20_000
ABSENT = object()


def fold_pairs(
    function: Shipped, new_combiner: NewCombiner, chunks: Iterable[HasRecords]
) -> Iterator[Batch]:
    """Pairs that are in chunks already are combined as columns, and so are those for a class."""
    if not isinstance(chunks, Yields) or chunks.has_columns or function.is_class:
        yield from combine_chunks(as_pairs(chunks), new_combiner)
        return
    fold = Fold(function)
    batches = chain(chunks.run(fold.collect), fold.empty())
    for batch in batches:
        yield batch
        if fold.needs_columns:
            yield from combine_chunks(batches, new_combiner)
    function.flush_nothing()


class Fold:
    """It stops for good if keys do not repeat, or once it `needs_columns`.

    It does so at a key that a dict might compare wrongly, and with many keys of numbers. It first
    gives all that it holds, so each key's values stay in order.
    """

    def __init__(self, function: Shipped) -> None:
        self.needs_columns = False
        self._name = function.name
        self._function = function.start()
        self._copy = Copier().copy
        self._totals: dict[object, object] = {}
        self._pairs = 0
        self._key_bytes = 0
        self._value_bytes = 0  # of all but the numbers, since a total may keep each of them
        self._has_stopped = False

    def collect(self, records: Iterable[object]) -> Iterator[Batch]:
        unread = iter(records)
        limit = memory() // 4
        while not self._has_stopped:
            before = self._pairs
            odd = self._add(islice(unread, STRETCH_PAIRS), min(limit, STRETCH_BYTES))
            if not odd and self._pairs == before:
                return
            keys = len(self._totals)
            is_full = self._key_bytes + self._value_bytes >= limit
            if odd or (keys > MAX_KEYS_OF_NUMBERS and not self._value_bytes):
                self.needs_columns = self._has_stopped = True
                unread = chain(odd, unread)
            elif is_full or is_trial_over(self._pairs, self._value_bytes):
                self._has_stopped = keys > WORTHWHILE * self._pairs
            if is_full or self._has_stopped:
                yield from self.empty()
        yield from batch_pairs(unread)

    def empty(self) -> Iterator[Batch]:
        totals = self._totals
        self._totals = {}
        self._pairs = self._key_bytes = self._value_bytes = 0
        yield from batch_pairs(totals.items())

    def _add(self, records: Iterator[Any], room: int) -> list[object]:  # noqa: C901
        """Folds pairs until they take this `room`. It returns a pair that it cannot take, if any.

        This runs for every pair, so the usual keys and values are told without a call.
        """
        function = self._function
        totals = self._totals
        odd = []
        pairs = key_bytes = value_bytes = 0
        for record in records:
            match record:
                case key, value:
                    pass
                case _:
                    raise not_a_pair(record)
            if type(key) is not str and type(key) is not int and not _is_exact(key):
                odd.append(record)
                break
            fold = function
            if type(value) is not int:
                size = MUTABLE
                if type(value) is tuple:
                    for item in value:
                        if type(item) is not int and type(item) is not float:
                            break
                    else:
                        size = SCALAR_BYTES * len(value)
                elif type(value) in SCALARS:
                    size = 0
                if size == MUTABLE and (size := weight(value)) == MUTABLE:
                    copy, size = self._copy(value)
                    if copy is value:  # it may have no pickle, which the columns then report
                        odd.append(record)
                        break
                    value, fold = copy, self._fold_mutable
                value_bytes += size
            pairs += 1
            total = totals.get(key, ABSENT)
            if total is ABSENT:
                totals[key] = value
                key_bytes += ENTRY_BYTES + weight(key)
                if key_bytes > room:
                    break
            else:
                try:
                    totals[key] = fold(total, value)
                except RaymrError:
                    raise
                except (Exception, SystemExit) as error:
                    blame(self._name, f"on the key {show(key)}", error)
            if value_bytes > room:
                break
        self._pairs += pairs
        self._key_bytes += key_bytes
        self._value_bytes += value_bytes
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
