"""A hash table that numbers and counts distinct keys."""

import numpy as np

from raymr.columns.keys import Keys
from raymr.columns.texts import SLACK, Texts, buffer
from raymr.kernels.compiled import (
    CACHE_LINE,
    Array,
    Out,
    helper,
    kernel,
    load_word,
    prefetch,
    scramble,
    store_word,
)

U = np.uint64
# An entry's bytes: its code, its count, its number and text length, then its text in whole words.
# With the text in the entry, a lookup reads two places at random, and those are most of its cost.
CODE, COUNT, NUMBER, TEXT = 0, 8, 16, 24
LOW_HALF = U(2**32 - 1)
# These bits of a slot hold its entry's place in words, plus one. The rest are from the key's hash.
PLACE = U(2**36 - 1)
# The slot is prefetched this many rows before the entry, and the entry as many before its use.
AHEAD = 16
# A smaller table stays in the cache without prefetching.
CACHED_SLOTS = 2**16
NO_WEIGHTS = np.empty(0, np.int64)
ABSENT = -1  # in place of a number


class KeyTable:
    """Keys are numbered from 0 in the order in which they first come."""

    def __init__(self, expected: int = 0) -> None:
        self._size = self._used = 0
        self._entries = buffer(2 * TEXT * expected)
        self._make_slots(max(expected, 1024))

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._used

    def counted(self) -> tuple[Keys, Array]:
        """The keys by number, and how often each came. Their texts still lie in the table."""
        codes, counts, starts, ends = (np.empty(self._size, np.int64) for _ in range(4))
        _list_entries(self._entries, codes, counts, starts, ends)
        if self._used == TEXT * self._size:
            return Keys(codes), counts
        return Keys(codes, Texts(self._entries, starts, ends)), counts

    def add(self, keys: Keys, weights: Array = NO_WEIGHTS) -> Array:
        """Count each key once, or by its weight, and return its number."""
        texts = keys.texts
        self._reserve(self._used + texts.text_bytes + (TEXT + 7) * len(keys))
        codes = keys.codes.astype(np.int64, copy=False)
        given = codes, texts.data, texts.starts, texts.ends, weights
        numbers = np.empty(len(keys), np.int32)
        row = 0
        while True:
            table = self._slots, self._entries, self._size, self._used
            row, self._size, self._used = _insert(*given, row, *table, numbers)
            if row == len(keys):
                return numbers
            self._make_slots(4 * self._size if self._size < 2**20 else 2 * self._size)

    def find(self, keys: Keys) -> Array:
        """Each key's number, or `ABSENT`."""
        numbers = np.empty(len(keys), np.int32)
        codes = keys.codes.astype(np.int64, copy=False)
        _find(codes, *keys.texts.spans, self._slots, self._entries, numbers)
        return numbers

    def _reserve(self, entry_bytes: int) -> None:
        if entry_bytes + SLACK > len(self._entries):
            larger = buffer(2 * entry_bytes)
            larger[: self._used] = self._entries[: self._used]
            self._entries = larger

    def _make_slots(self, keys: int) -> None:
        self._slots = np.zeros(1 << (2 * keys - 1).bit_length(), np.uint64)
        _reindex(self._entries, self._used, self._slots)


def first_rows(numbers: Array, known: int = 0) -> Array:
    """Where each key first comes, from the numbers of a table that had `known` keys before."""
    rows = np.empty(len(numbers) + 1, np.int64)
    return rows[: _find_firsts(numbers, known, rows)]


@kernel
def _find_firsts(numbers: Array, known: int, rows: Out) -> int:
    found = 0
    for row in range(len(numbers)):
        rows[U(found)] = row
        found += numbers[row] == known + found
    return found


@helper
def _signed(word: np.uint64) -> int:
    """In numba, `int` alone leaves a word unsigned."""
    return int(np.int64(word))


@helper
def _entry_of(slot: np.uint64) -> int:
    return 8 * (_signed(slot & PLACE) - 1)


@helper
def _slot_for(mixed: np.uint64, entry: int) -> np.uint64:
    return mixed & ~PLACE | U((entry >> 3) + 1)


@helper
def _length_of(entries: Array, entry: int) -> int:
    return _signed(load_word(entries, entry + NUMBER) >> U(32))


@helper
def _after(entries: Array, entry: int) -> int:
    return entry + TEXT + ((_length_of(entries, entry) + 7) & -8)


@helper
def _same(data: Array, at: int, other: Array, other_at: int, length: int) -> bool:
    """Without the early return, LLVM makes a vector loop that is slower on short text."""
    while length > 8:
        if load_word(data, at) != load_word(other, other_at):
            return False
        at, other_at, length = at + 8, other_at + 8, length - 8
    return (load_word(data, at) ^ load_word(other, other_at)) << U(64 - 8 * length) == 0


@helper
def _look_ahead(codes: Array, row: int, slots: Array, entries: Array) -> None:
    if len(slots) > CACHED_SLOTS and row + 2 * AHEAD < len(codes):
        mask = U(len(slots) - 1)
        prefetch(slots, scramble(codes[row + 2 * AHEAD]) & mask)
        coming = max(0, _entry_of(slots[scramble(codes[row + AHEAD]) & mask]))
        prefetch(entries, coming), prefetch(entries, coming + CACHE_LINE)


@helper
def _search(
    code: int, data: Array, start: int, length: int, slots: Array, entries: Array
) -> np.uint64:
    """The place of the key's slot, or of the empty one that it would take."""
    mask, mixed = U(len(slots) - 1), scramble(code)
    at = mixed & mask
    while slots[at]:
        entry = _entry_of(slots[at])
        if (
            slots[at] ^ mixed <= PLACE
            and load_word(entries, entry + CODE) == U(code)
            and _length_of(entries, entry) == length
            and (length == 0 or _same(data, start, entries, entry + TEXT, length))
        ):
            break
        at = (at + U(1)) & mask
    return at


@kernel
def _find(
    codes: Array,
    data: Array,
    starts: Array,
    ends: Array,
    slots: Array,
    entries: Array,
    numbers: Out,
) -> None:
    for row in range(len(codes)):
        _look_ahead(codes, row, slots, entries)
        start, length = (starts[row], ends[row] - starts[row]) if len(starts) else (0, 0)
        slot = slots[_search(codes[row], data, start, length, slots, entries)]
        if slot:
            numbers[row] = load_word(entries, _entry_of(slot) + NUMBER) & LOW_HALF
        else:
            numbers[row] = ABSENT


@kernel
def _insert(
    codes: Array,
    data: Array,
    starts: Array,
    ends: Array,
    weights: Array,
    first: int,
    slots: Out,
    entries: Out,
    size: int,
    used: int,
    numbers: Out,
) -> tuple[int, int, int]:
    """Insert rows until they end or half the slots are full. Returns the next row and the sizes."""
    has_text = len(starts) > 0
    for row in range(first, len(codes)):
        _look_ahead(codes, row, slots, entries)
        start, length = (starts[row], ends[row] - starts[row]) if has_text else (0, 0)
        at = _search(codes[row], data, start, length, slots, entries)
        if slots[at]:
            entry = _entry_of(slots[at])
        else:
            if 2 * size == len(slots):
                return row, size, used
            entry, slots[at] = used, _slot_for(scramble(codes[row]), used)
            store_word(entries, entry + CODE, U(codes[row]))
            store_word(entries, entry + COUNT, U(0))
            store_word(entries, entry + NUMBER, U(length) << U(32) | U(size))
            for done in range(0, length, 8):
                store_word(entries, entry + TEXT + done, load_word(data, start + done))
            size, used = size + 1, _after(entries, entry)
        weight = U(weights[row] if len(weights) else 1)
        store_word(entries, entry + COUNT, load_word(entries, entry + COUNT) + weight)
        numbers[row] = load_word(entries, entry + NUMBER) & LOW_HALF
    return len(codes), size, used


@kernel
def _reindex(entries: Array, used: int, slots: Out) -> None:
    mask, entry = U(len(slots) - 1), 0
    while entry < used:
        mixed = scramble(load_word(entries, entry + CODE))
        at = mixed & mask
        while slots[at]:
            at = (at + U(1)) & mask
        slots[at], entry = _slot_for(mixed, entry), _after(entries, entry)


@kernel
def _list_entries(entries: Array, codes: Out, counts: Out, starts: Out, ends: Out) -> None:
    entry = 0
    for row in range(len(codes)):
        codes[row], counts[row] = load_word(entries, entry), load_word(entries, entry + COUNT)
        starts[row], ends[row] = entry + TEXT, entry + TEXT + _length_of(entries, entry)
        entry = _after(entries, entry)
