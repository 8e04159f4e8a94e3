"""Lines as a chunk, with the keys that Hadoop Streaming gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from raymr.columns.key_order import argsort_keys
from raymr.columns.keys import Keys
from raymr.columns.texts import SLACK, Texts, join_rows
from raymr.engine.compiled import Array
from raymr.io.blocks import Block
from raymr.io.fields import TAB, split_lines


@dataclass(frozen=True)
class Lines:
    """A chunk of lines, as bytes without their line ends."""

    texts: Texts

    schema = "lines"

    @classmethod
    def of_block(cls, block: Block) -> Self:
        return cls(split_lines(block))

    @classmethod
    def of_output(cls, data: bytes) -> Self:
        return cls.of_block(Block(None, 0, bytearray(data + bytes(SLACK)), len(data)))  # type: ignore[arg-type]

    @classmethod
    def concat(cls, chunks: Sequence["Lines"]) -> Self:
        return cls(Texts.concat([chunk.texts for chunk in chunks]))

    @property
    def nbytes(self) -> int:
        return self.texts.nbytes + 32 * len(self)  # sorting takes several words a line

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice) -> "Lines":
        return Lines(self.texts[rows])

    def take(self, rows: Array) -> "Lines":
        return Lines(self.texts[rows].packed())

    def records(self) -> list[bytes]:
        return self.text().split(b"\n")[:-1]

    def text(self) -> bytes:
        joined = join_rows([self.texts], [b"\n"])
        return joined.data[: joined.text_bytes].tobytes()

    def keys(self, fields: int) -> Texts:
        data, starts, ends = self.texts.data, self.texts.starts, self.texts.ends
        low, high = starts.min(), ends.max()
        tabs = np.append(np.flatnonzero(data[low:high] == TAB) + low, high)
        key_ends = tabs.take(np.searchsorted(tabs, starts) + fields - 1, mode="clip")
        return Texts(data, starts, np.minimum(key_ends, ends))

    def sorted(self, fields: int) -> "Lines":
        """By the key's bytes, as Hadoop does."""
        return self.take(argsort_keys(Keys(np.zeros(len(self), np.int64), self.keys(fields))))
