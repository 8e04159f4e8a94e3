"""Short texts in slots of one width, so that looking one up is a single random read, not two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raymr.columns.texts import Texts, buffer
from raymr.kernels.compiled import Array, Out, kernel, load_word, prefetch, store_word

AHEAD = 24  # rows to prefetch


@dataclass(frozen=True)
class Slots:
    """A slot's last byte holds its text's length."""

    data: Array
    width: int

    def __len__(self) -> int:
        return len(self.data) // self.width

    @property
    def nbytes(self) -> int:
        return self.data.nbytes

    def __getitem__(self, rows: Array) -> Texts:
        data = buffer(len(rows) * self.width)
        offsets = np.zeros(len(rows) + 1, np.int64)
        _gather(self.data, self.width, rows.astype(np.int64, copy=False), data, offsets)
        return Texts.from_offsets(data, offsets)


def for_looking_up(columns: Sequence[Texts]) -> Slots | Texts:
    """The columns end to end: in slots, unless those would be mostly empty."""
    rows = sum(map(len, columns))
    width = 8 * (max(int(column.lengths.max()) for column in columns) // 8 + 1)
    if width > 256 or width * rows > 1.5 * sum(column.nbytes for column in columns):
        return Texts.concat(columns)
    data = np.empty(rows * width, np.uint8)
    at = 0
    for column in columns:
        _fill(column.data, column.starts, column.ends, width, data[at:])
        at += len(column) * width
    return Slots(data, width)


@kernel
def _fill(data: Array, starts: Array, ends: Array, width: int, slots: Out) -> None:
    for row in range(len(starts)):
        for done in range(0, ends[row] - starts[row], 8):
            store_word(slots, row * width + done, load_word(data, starts[row] + done))
        slots[row * width + width - 1] = ends[row] - starts[row]


@kernel
def _gather(slots: Array, width: int, rows: Array, out: Out, offsets: Out) -> None:
    for row in range(len(rows)):
        coming = rows[min(row + AHEAD, len(rows) - 1)] * width
        prefetch(slots, coming), prefetch(slots, coming + width - 1)
        at, done = rows[row] * width, 0
        while done < width:
            store_word(out, offsets[row] + done, load_word(slots, at + done))
            done += 8
        offsets[row + 1] = offsets[row] + slots[at + width - 1]
