"""A column of UTF-8 text, as spans of one buffer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from raymr.columns.types import convert_array
from raymr.kernels.compiled import Array, Out, helper, kernel, load_word, prefetch, store_word

# Kernels read and write whole words and vectors, so every buffer goes on this far past its text.
SLACK = 64
AHEAD = 16  # rows to prefetch
# The kernel that joins columns is compiled for each number of them.
MAX_JOINED = 5
# `pa.array` is the faster way to a column, but first spends a sixth of a second importing pandas.
FEW_STRINGS = 1000

# A column's `data`, `starts` and `ends`, as one argument of a kernel.
Spans = tuple[Array, Array, Array]


def buffer(size: int) -> Array:
    return np.empty(size + SLACK, np.uint8)


@dataclass(frozen=True)
class Texts:
    """Selecting rows copies no text. `offsets` is set when the spans lie end to end."""

    data: Array
    starts: Array
    ends: Array
    offsets: Array | None = None

    @classmethod
    def from_offsets(cls, data: Array, offsets: Array) -> Self:
        return cls(data, offsets[:-1], offsets[1:], offsets)

    @classmethod
    def from_bytes(cls, items: Iterable[bytes]) -> Self:
        items = list(items)
        data = np.frombuffer(b"".join([*items, bytes(SLACK)]), np.uint8)
        return cls.from_offsets(data, np.cumsum([0, *map(len, items)]))

    @classmethod
    def from_strings(cls, items: Sequence[str]) -> Self:
        """It raises `UnicodeError` for half a surrogate pair."""
        if len(items) <= FEW_STRINGS:
            return cls.from_bytes(map(str.encode, items))
        return cls.from_arrow(pa.array(items, pa.large_string()))

    @classmethod
    def from_arrow(cls, array: pa.Array) -> Self:
        """Any Arrow array that casts to text. Nulls become empty."""
        text = convert_array(array, pa.large_string())
        if not len(text):
            return cls.from_bytes([])
        _, offsets, data = (text.fill_null("") if text.null_count else text).buffers()
        offsets = np.frombuffer(offsets, np.int64)[0 if text.null_count else text.offset :]
        first, last = offsets[0], offsets[len(text)]
        data = np.frombuffer(data, np.uint8)[first : last + SLACK]
        if len(data) < last - first + SLACK:
            data, unpadded = buffer(last - first), data
            data[: len(unpadded)] = unpadded
        return cls.from_offsets(data, offsets[: len(text) + 1] - first)

    @classmethod
    def of_bytes(cls, array: pa.Array) -> Self:
        """An Arrow array of text or bytes, which need not be UTF-8."""
        return cls.from_arrow(array.cast(pa.large_binary()).view(pa.large_string()))

    @classmethod
    def concat(cls, columns: Sequence["Texts"]) -> Self:
        data = buffer(sum(column.text_bytes for column in columns))
        offsets = np.zeros(sum(map(len, columns)) + 1, np.int64)
        row = 0
        for column in columns:
            bounds = column.offsets
            if bounds is None:
                _append(column.data, column.starts, column.ends, data, offsets[row:])
            else:
                first, last = bounds.item(0), bounds.item(-1)
                at = offsets.item(row)
                data[at : at + last - first] = column.data[first:last]
                np.add(bounds, at - first, out=offsets[row : row + len(bounds)])
            row += len(column)
        return cls.from_offsets(data, offsets)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Array | slice) -> "Texts":
        if isinstance(rows, slice) and self.offsets is not None and rows.step is None:
            start, stop, _ = rows.indices(len(self))
            return Texts.from_offsets(self.data, self.offsets[start : max(start, stop) + 1])
        if isinstance(rows, slice) or rows.dtype == bool:
            return Texts(self.data, self.starts[rows], self.ends[rows])
        starts, ends = np.empty((2, len(rows)), np.int64)
        _select(self.starts, self.ends, rows.astype(np.int64, copy=False), starts, ends)
        return Texts(self.data, starts, ends)

    def __reduce__(self) -> tuple[object, ...]:
        packed = self.packed()
        return Texts.from_offsets, (packed.data, packed.offsets)

    @property
    def spans(self) -> Spans:
        return self.data, self.starts, self.ends

    @property
    def lengths(self) -> Array:
        return self.ends - self.starts

    @cached_property
    def text_bytes(self) -> int:
        if self.offsets is not None:
            return self.offsets.item(-1) - self.offsets.item(0)
        return int(self.ends.sum() - self.starts.sum())

    @property
    def nbytes(self) -> int:
        return self.text_bytes + self.starts.nbytes

    def holds(self, wanted: bytes) -> Array:
        """Which texts hold one of these bytes."""
        if not count_bytes(self.data, wanted):
            return np.zeros(len(self), bool)
        before = np.append(0, np.cumsum(np.isin(self.data, list(wanted))))
        return before[self.ends] > before[self.starts]

    def equals(self, text: str) -> Array:
        wanted = np.frombuffer(text.encode(), np.uint8)
        equal = self.lengths == len(wanted)
        spans = self.starts[equal, None] + np.arange(len(wanted))
        equal[equal] = (self.data[spans] == wanted).all(axis=1)
        return equal

    def patched(self, rows: Array, others: "Texts") -> "Texts":
        """These texts, with `others` in those rows."""
        places = np.arange(len(self))
        places[rows] = len(self) + np.arange(len(rows))
        return Texts.concat([self, others])[places]

    def emptied(self, mask: Array) -> "Texts":
        """These texts, with an empty one wherever the mask is true."""
        return Texts(self.data, self.starts, np.where(mask, self.starts, self.ends))

    def packed(self) -> "Texts":
        """The same texts in a buffer that holds nothing else."""
        if self.offsets is None or self.offsets[0]:
            return Texts.concat([self])
        return Texts.from_offsets(self.data[: self.text_bytes + SLACK], self.offsets)

    def as_texts(self) -> "Texts":
        return self

    def to_arrow(self) -> pa.Array:
        packed = self.packed()
        buffers = [None, pa.py_buffer(packed.offsets), pa.py_buffer(packed.data)]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    def to_short_arrow(self) -> pa.Array:
        """As Arrow's `string`, which holds under 2 GB. A cast by Arrow takes twice as long."""
        packed = self.packed()
        assert packed.offsets is not None
        buffers = [None, pa.py_buffer(packed.offsets.astype(np.int32)), pa.py_buffer(packed.data)]
        return pa.Array.from_buffers(pa.string(), len(self), buffers)

    def tolist(self) -> list[str]:
        return self.to_arrow().to_pylist()


def join_rows(columns: Sequence[Texts], separators: Sequence[bytes]) -> Texts:
    """Each row's texts, with each column's separator of up to 8 bytes after it."""
    if len(columns) > MAX_JOINED:
        cuts = [slice(at, at + MAX_JOINED) for at in range(0, len(columns), MAX_JOINED)]
        return join_rows([join_rows(columns[c], separators[c]) for c in cuts], [b""] * len(cuts))
    rows = len(columns[0])
    widths = tuple(map(len, separators))
    data = buffer(sum(column.text_bytes for column in columns) + rows * sum(widths))
    offsets = np.zeros(rows + 1, np.int64)
    parts = tuple(column.spans for column in columns)
    words = tuple(np.uint64(int.from_bytes(separator, "little")) for separator in separators)
    _join_rows(parts, words, widths, data, offsets)
    return Texts.from_offsets(data, offsets)


def count_bytes(data: Array, wanted: bytes) -> int:
    """How many bytes of `data` are among the wanted ones. One pass looks for four."""
    return sum(_count(data, *(wanted[at : at + 4] * 4)[:4]) for at in range(0, len(wanted), 4))


@helper
def _copy(data: Array, start: int, end: int, out: Array, at: int) -> int:
    store_word(out, at, load_word(data, start))
    store_word(out, at + 8, load_word(data, start + 8))
    done = 16
    while done < end - start:
        store_word(out, at + done, load_word(data, start + done))
        store_word(out, at + done + 8, load_word(data, start + done + 8))
        done += 16
    return at + end - start


@kernel
def _select(starts: Array, ends: Array, rows: Array, new_starts: Out, new_ends: Out) -> None:
    for at in range(len(rows)):
        prefetch(starts, rows[min(at + 2 * AHEAD, len(rows) - 1)])
        new_starts[at], new_ends[at] = starts[rows[at]], ends[rows[at]]


@kernel
def _append(data: Array, starts: Array, ends: Array, out: Out, offsets: Out) -> None:
    at = offsets[0]
    for row in range(len(starts)):
        prefetch(data, starts[min(row + AHEAD, len(starts) - 1)])
        at = offsets[row + 1] = _copy(data, starts[row], ends[row], out, at)


@kernel
def _join_rows(
    columns: tuple[Spans, ...],
    separators: tuple[np.uint64, ...],
    widths: tuple[int, ...],
    out: Out,
    offsets: Out,
) -> None:
    at, rows = 0, len(offsets) - 1
    for row in range(rows):
        for number in range(len(columns)):
            data, starts, ends = columns[number]
            prefetch(data, starts[min(row + AHEAD, rows - 1)])
            at = _copy(data, starts[row], ends[row], out, at)
            store_word(out, at, separators[number])
            at += widths[number]
        offsets[row + 1] = at


@kernel
def _count(data: Array, a: int, b: int, c: int, d: int) -> int:
    a8, b8, c8, d8 = np.uint8(a), np.uint8(b), np.uint8(c), np.uint8(d)
    count = 0
    for first in range(0, len(data), 224):
        part, some = data[first : first + 224], np.uint8(0)  # byte-wide sums make wide vectors
        for at in range(len(part)):
            found = (part[at] == a8) | (part[at] == b8) | (part[at] == c8) | (part[at] == d8)
            some = np.uint8(some + np.uint8(found))
        count += int(some)
    return count
