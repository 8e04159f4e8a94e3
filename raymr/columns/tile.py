"""A dense band of a matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.keys import narrow_integers
from raymr.kernels.compiled import Array

CELLS_PER_BATCH = 2**16


@dataclass(frozen=True)
class Tile:
    """Whole rows from row `top` on. Every cell counts as stored, zero or not."""

    top: int
    values: Array

    @property
    def schema(self) -> int:
        """It differs for every tile, so that none are concatenated: they are large enough."""
        return self.top

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> "Tile":
        return Tile(self.top + (rows.start or 0), self.values[rows])

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def bands(self, cells: int) -> Iterator["Tile"]:
        step = max(1, cells // max(self.values.shape[1], 1))
        return (self[start : start + step] for start in range(0, len(self), step))

    def cells(self, dtype: str) -> Iterator[Batch]:
        for band in self.bands(CELLS_PER_BATCH):
            height, width = band.values.shape
            rows, cols = (
                narrow_integers(np.arange(height) + band.top),
                narrow_integers(np.arange(width)),
            )
            values = band.values.astype(dtype, copy=False).ravel()
            yield Batch(row=rows.repeat(width), col=np.tile(cols, height), value=values)


def magnitude(values: Array) -> int | float:
    """The largest absolute value: exact for integers, and not finite if any value is not."""
    if values.dtype.kind in "fc":
        return float(np.abs(values).max(initial=0))
    return max(-int(values.min(initial=0)), int(values.max(initial=0)))


def compact(values: Array) -> Array:
    """Integers in the narrowest type that holds them, for the shuffle. Other values as they are."""
    if values.dtype.kind not in "iu":
        return values
    return values.astype(np.min_scalar_type(-min(magnitude(values) + 1, 2**63)), copy=False)
