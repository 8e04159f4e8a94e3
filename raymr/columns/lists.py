"""A result column that holds a list of texts in each row."""

from dataclasses import dataclass

import pyarrow as pa

from raymr.columns.numbers import to_arrow
from raymr.columns.texts import Texts, join_rows
from raymr.engine.compiled import Array


@dataclass(frozen=True)
class Lists:
    """Row i is `items[offsets[i] : offsets[i + 1]]`. No list is empty."""

    items: Texts
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        return self.items.nbytes + self.offsets.nbytes

    def joined(self) -> Texts:
        """Each list as one text, with commas between its items."""
        items = join_rows([self.items], [b","])
        assert items.offsets is not None
        bounds = items.offsets[self.offsets]
        return Texts(items.data, bounds[:-1], bounds[1:] - 1)

    def to_arrow(self) -> pa.Array:
        return pa.LargeListArray.from_arrays(to_arrow(self.offsets), self.items.to_arrow())

    def tolist(self) -> list[list[str]]:
        return self.to_arrow().to_pylist()
