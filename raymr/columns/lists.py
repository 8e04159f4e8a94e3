"""A column that holds a list in each row: of ids, or of texts once they are named."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from raymr.columns.arrow import from_numpy
from raymr.columns.batch import as_arrow
from raymr.columns.column import Column
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts, join_rows
from raymr.engine.chunks import concat
from raymr.kernels.compiled import Array

C = TypeVar("C", bound=Column)


@dataclass(frozen=True)
class Lists(Generic[C]):
    """Row i is `items[offsets[i] : offsets[i + 1]]`. No list is empty."""

    items: C
    offsets: Array

    @classmethod
    def from_sizes(cls, items: C, sizes: Array) -> "Lists[C]":
        return cls(items, np.append(0, np.cumsum(sizes)))

    @classmethod
    def concat(cls, columns: Sequence["Lists[C]"]) -> "Lists[C]":
        items = concat(column.items for column in columns)
        sizes = np.concatenate([np.diff(column.offsets) for column in columns])
        return cls.from_sizes(items, sizes)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Array | slice) -> "Lists[C]":
        starts, ends = self.offsets[:-1][rows], self.offsets[1:][rows]
        return Lists.from_sizes(self.items[expand_ranges(starts, ends)], ends - starts)

    @property
    def nbytes(self) -> int:
        return self.items.nbytes + self.offsets.nbytes

    def packed(self) -> "Lists[C]":
        return self

    def joined(self) -> Texts:
        """Each list as one text, with commas between its items."""
        assert isinstance(self.items, Texts | Keys)
        items = join_rows([self.items.as_texts()], [b","])
        assert items.offsets is not None
        bounds = items.offsets[self.offsets]
        return Texts(items.data, bounds[:-1], bounds[1:] - 1)

    def to_arrow(self) -> pa.Array:
        return pa.LargeListArray.from_arrays(from_numpy(self.offsets), as_arrow(self.items))

    def tolist(self) -> list[list[str]]:
        return self.to_arrow().to_pylist()


def expand_ranges(starts: Array, ends: Array) -> Array:
    """The numbers from each start up to its end, one range after another."""
    sizes = ends - starts
    return np.repeat(ends - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
