"""A column of keys: text, in which canonical whole numbers travel as integers.

Such a number equals no other key, so the shortcut is taken per value and never shows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from raymr.columns.numbers import format_numbers, parse_integers
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, high_product, kernel, load_word

U = np.uint64
NO_TEXTS = Texts.from_bytes([])


@dataclass(frozen=True)
class Keys:
    """A number has its value in `codes` and an empty text. Other keys have their text's hash.

    `texts` has no rows at all when every key is a number.
    """

    codes: Array
    texts: Texts = NO_TEXTS

    @classmethod
    def parse(cls, texts: Texts) -> Self:
        """An empty text gets the hash 0, and so cannot be told from that number."""
        codes, is_number = parse_integers(texts)
        if is_number.all():
            return cls(narrow_integers(codes))
        if is_number.any():
            texts = texts.emptied(is_number)
        hash_texts(texts.data, texts.starts, texts.ends, codes)
        return cls(codes, texts)

    @classmethod
    def concat(cls, columns: Sequence["Keys"]) -> Self:
        codes = [column.codes for column in columns]
        if any(len(column.texts) for column in columns):
            texts = Texts.concat([column.every_text() for column in columns])
            return cls(np.concatenate(codes, dtype=np.int64), texts)
        return cls(np.concatenate(codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Keys":
        if isinstance(rows, np.ndarray) and rows.dtype != bool:
            codes = self.codes.take(rows)
        else:
            codes = self.codes[rows]
        return Keys(codes, self.texts[rows] if len(self.texts) else NO_TEXTS)

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.texts.nbytes

    def packed(self) -> "Keys":
        return Keys(self.codes, self.texts.packed())

    def every_text(self) -> Texts:
        """`texts`, with a row for each key."""
        if len(self.texts):
            return self.texts
        return Texts.from_offsets(NO_TEXTS.data, np.zeros(len(self) + 1, np.int64))

    def as_texts(self) -> Texts:
        """The keys as they were written."""
        if not len(self.texts):
            return format_numbers(self.codes)
        numbers = np.flatnonzero(self.texts.lengths == 0)
        if not len(numbers):
            return self.texts
        return self.texts.patched(numbers, format_numbers(self.codes[numbers]))

    def to_arrow(self) -> pa.Array:
        return self.as_texts().to_arrow()

    def tolist(self) -> list[str]:
        return self.as_texts().tolist()


def narrow_integers(numbers: Array) -> Array:
    """Half the bytes to sort and shuffle, where the numbers allow it."""
    fits = numbers.min(initial=0) >= -(2**31) and numbers.max(initial=0) < 2**31
    return numbers.astype(np.int32) if fits else numbers


@kernel
def hash_texts(data: Array, starts: Array, ends: Array, codes: Out) -> None:
    """Hash each text that is not empty, the same way in every process."""
    odd, other = U(0x9E3779B97F4A7C15), U(0xD6E8FEB86659FD93)
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        if at == end:
            continue
        state = U(end - at) * other
        while end - at > 16:
            left, right = load_word(data, at) ^ state, load_word(data, at + 8) ^ odd
            state, at = (left * right) ^ high_product(left, right), at + 16
        if end - at > 8:
            state ^= load_word(data, at)
            state, at = (state * odd) ^ high_product(state, odd), at + 8
        state ^= load_word(data, at) << U(64 - 8 * (end - at))
        codes[row] = (state * odd) ^ high_product(state, odd)
