"""A hash table that numbers and counts distinct keys."""

from typing import Any

import numpy as np

from raymr.columns.keys import Keys
from raymr.columns.texts import SLACK, Texts, buffer
from raymr.engine.compiled import (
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
# An entry's fields share a cache line. Its text ends where the next entry's starts.
WORD, COUNT, START, FIELDS = 0, 1, 2, 3
# A slot holds the upper half of a key's hash, and its number plus one.
LOW_HALF = U(2**32 - 1)
# A lookup reads a slot, an entry and a text. Each is prefetched this many rows before the next.
AHEAD = 8
# A smaller table stays in the cache without prefetching.
CACHED_SLOTS = 2**17
NO_WEIGHTS = np.empty(0, np.int64)


class KeyTable:
    """Keys are numbered from 0 in the order in which they first come."""

    def __init__(self, expected: int = 0) -> None:
        self._size = 0
        self._entries = np.zeros(FIELDS, np.int64)
        self._data = buffer(0)
        self._make_room(max(expected, 1024))

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + 8 * FIELDS * self._size + self._text_bytes

    @property
    def keys(self) -> Keys:
        words = self._field(WORD)[:-1]
        if not self._text_bytes:
            return Keys(words)
        data = self._data[: self._text_bytes + SLACK]
        return Keys(words, Texts.from_offsets(data, self._field(START)))

    @property
    def counts(self) -> Array:
        return self._field(COUNT)[:-1]

    def add(self, keys: Keys, weights: Array = NO_WEIGHTS) -> Array:
        """Count each key once, or by its weight, and return its number."""
        used, texts = self._text_bytes, keys.texts
        if (needed := used + texts.text_bytes) + SLACK > len(self._data):
            old, self._data = self._data, buffer(2 * needed)
            self._data[:used] = old[:used]
        words = keys.words.astype(np.int64, copy=False)
        given = words, texts.data, texts.starts, texts.ends, weights
        numbers, row = np.empty(len(keys), np.int32), 0
        while True:
            table = self._slots, self._entries, self._data, self._size
            row, self._size = _insert(*given, row, *table, numbers)
            if row == len(keys):
                return numbers
            self._make_room(4 * self._size if self._size < 2**20 else 2 * self._size)

    @property
    def _text_bytes(self) -> int:
        return int(self._entries[FIELDS * self._size + START])

    def _field(self, field: int) -> Array:
        return self._entries[field : FIELDS * (self._size + 1) : FIELDS].copy()

    def _make_room(self, keys: int) -> None:
        self._slots = np.zeros(1 << (2 * keys - 1).bit_length(), np.uint64)
        old = self._entries[: FIELDS * (self._size + 1)]
        self._entries = np.empty(FIELDS * (len(self._slots) // 2 + 1), np.int64)
        self._entries[: len(old)] = old
        _reindex(self._entries, self._size, self._slots)


@helper
def _entry_of(slot: np.uint64) -> Any:
    return FIELDS * (np.int64(slot & LOW_HALF) - 1)


@helper
def _same(data: Array, at: int, other: Array, other_at: int, length: int) -> bool:
    different = U(0)
    while length > 8:
        different |= load_word(data, at) ^ load_word(other, other_at)
        at, other_at, length = at + 8, other_at + 8, length - 8
    last = load_word(data, at) ^ load_word(other, other_at)
    return (different | last << U(64 - 8 * length)) == 0


@kernel
def _insert(
    words: Array,
    data: Array,
    starts: Array,
    ends: Array,
    weights: Array,
    first: int,
    slots: Out,
    entries: Out,
    own_data: Out,
    size: int,
    numbers: Out,
) -> tuple[int, int]:
    """Insert rows until they end or the table is half full. Returns the next row and the size."""
    mask, has_text = U(len(slots) - 1), len(starts) > 0
    for row in range(first, len(words)):
        if len(slots) > CACHED_SLOTS and row + 3 * AHEAD < len(words):
            prefetch(slots, scramble(words[row + 3 * AHEAD]) & mask)
            prefetch(entries, _entry_of(slots[scramble(words[row + 2 * AHEAD]) & mask]))
            if has_text:
                entry = max(0, _entry_of(slots[scramble(words[row + AHEAD]) & mask]))
                prefetch(own_data, entries[entry + START])
        start, length = (starts[row], ends[row] - starts[row]) if has_text else (0, 0)
        code = scramble(words[row])
        at = code & mask
        while slots[at]:
            if slots[at] ^ code <= LOW_HALF:
                entry = _entry_of(slots[at])
                own = entries[entry + START]
                if (
                    entries[entry + WORD] == words[row]
                    and entries[entry + FIELDS + START] - own == length
                    and (length == 0 or _same(data, start, own_data, own, length))
                ):
                    break
            at = (at + U(1)) & mask
        else:
            if 2 * size == len(slots):
                return row, size
            entry, size = FIELDS * size, size + 1
            slots[at] = code & ~LOW_HALF | U(size)
            own = entries[entry + START]
            entries[entry + WORD], entries[entry + COUNT] = words[row], 0
            entries[entry + FIELDS + START] = own + length
            for done in range(0, length, 8):
                store_word(own_data, own + done, load_word(data, start + done))
        entries[entry + COUNT] += weights[row] if len(weights) else 1
        numbers[row] = (slots[at] & LOW_HALF) - U(1)
    return len(words), size


@kernel
def _reindex(entries: Array, size: int, slots: Out) -> None:
    mask = U(len(slots) - 1)
    for number in range(size):
        prefetch(slots, scramble(entries[FIELDS * min(number + 2 * AHEAD, size - 1)]) & mask)
        code = scramble(entries[FIELDS * number + WORD])
        at = code & mask
        while slots[at]:
            at = (at + U(1)) & mask
        slots[at] = code & ~LOW_HALF | U(number + 1)
