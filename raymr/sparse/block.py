"""The chunk that a sparse matrix is cut into and shuffled as."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from raymr.columns.batch import Batch
from raymr.engine.task import Shard, rows_of, size_of
from raymr.kernels.compiled import Array, Out, kernel


@dataclass(frozen=True)
class Block:
    """Row n of `csr` is row `rows[n]` of the matrix. Empty rows are left out, and so cost nothing.

    Its length is its number of stored cells, zeros included, and a slice is a range of those.
    A graph's block, whose cells have no values, holds True in each.
    """

    rows: Array
    csr: csr_array

    schema = "block"

    @classmethod
    def of(cls, cells: Batch) -> "Block":
        """From a batch of `row`, `col` and perhaps `value`, in which a row's cells are together."""
        rows, cols = rows_and_cols(cells)
        offsets = row_offsets(rows)
        values = cells.numbers("value") if "value" in cells.columns else np.ones(len(cells), bool)
        return cls(rows[offsets[:-1]], csr_of(values, cols, offsets))

    @classmethod
    def concat(cls, chunks: Sequence["Block"]) -> "Block":
        """A row that was cut in two becomes one again."""
        rows = np.concatenate([block.rows for block in chunks])
        offsets = np.cumsum(np.concatenate([[0], *(block.lengths for block in chunks)]))
        values = np.concatenate([block.csr.data for block in chunks])
        cols = np.concatenate([block.csr.indices for block in chunks])
        firsts = row_offsets(rows)
        return cls(rows[firsts[:-1]], csr_of(values, cols, offsets[firsts]))

    @property
    def lengths(self) -> Array:
        return np.diff(self.csr.indptr)

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + bytes_of(self.csr)

    def __len__(self) -> int:
        return len(self.csr.indices)

    def __getitem__(self, cells: slice) -> "Block":
        start, stop, _ = cells.indices(len(self))
        csr = self.csr
        bounds = np.array([start + 1, stop], csr.indptr.dtype)
        after_first, last = np.searchsorted(csr.indptr, bounds)
        offsets = csr.indptr[after_first - 1 : last + 1].clip(start, stop) - start
        part = csr_of(csr.data[cells], csr.indices[cells], offsets)
        return Block(self.rows[after_first - 1 : last], part)

    def take(self, rows: Array) -> "Block":
        return Block.of(self.to_batch().take(rows))

    def between(self, first_row: int, stop_row: int) -> "Block":
        start, stop = self.csr.indptr[np.searchsorted(self.rows, [first_row, stop_row])]
        return self if stop - start == len(self) else self[start:stop]

    def to_batch(self) -> Batch:
        cells = Batch(row=self.rows.repeat(self.lengths), col=self.csr.indices)
        return cells if self.csr.dtype == bool else cells.replace(value=self.csr.data)


def rows_and_cols(cells: Batch) -> tuple[Array, Array]:
    """The places of a matrix's cells, or the two ends of a graph's edges."""
    return cells.numbers("row"), cells.numbers("col")


def with_ends(edges: Batch, rows: Array, cols: Array) -> Batch:
    """Other ends for these edges, which keep any weights."""
    ends = Batch(row=rows, col=cols)
    return ends.replace(value=edges.columns["value"]) if "value" in edges.columns else ends


def csr_of(values: Array, cols: Array, offsets: Array, width: int | None = None) -> csr_array:
    """The array shares the cells' memory. By default it is just as wide as they need."""
    width = int(cols.max(initial=0)) + 1 if width is None else width
    offsets = offsets.astype(cols.dtype if len(cols) < 2**31 else np.int64, copy=False)
    return csr_array((values, cols, offsets), (len(offsets) - 1, width))


def stack_blocks(blocks: Sequence[Block], rows: range, width: int | None = None) -> csr_array:
    """A copy of the blocks' cells, with a row for each of `rows`, the empty ones too."""
    cols = np.concatenate([block.csr.indices for block in blocks])
    offsets = np.zeros(len(rows) + 1, cols.dtype if len(cols) < 2**31 else np.int64)
    for block in blocks:
        _add_lengths(block.rows, block.csr.indptr, rows.start, offsets)
    values = np.concatenate([block.csr.data for block in blocks])
    width = max(block.csr.shape[1] for block in blocks) if width is None else width
    return csr_of(values, cols, np.cumsum(offsets, dtype=offsets.dtype, out=offsets), width)


def bytes_of(csr: csr_array) -> int:
    return int(csr.data.nbytes + csr.indices.nbytes + csr.indptr.nbytes)


def size_as_cells(blocks: Iterable[Shard]) -> int:
    """The bytes that the blocks take once each cell has its row beside it."""
    blocks = list(blocks)
    return size_of(blocks) + 4 * rows_of(blocks)


def row_offsets(rows: Array) -> Array:
    """Where each run of equal numbers starts, and where the last one ends."""
    if not len(rows):
        return np.zeros(1, np.int64)
    return np.concatenate([[0], np.flatnonzero(rows[1:] != rows[:-1]) + 1, [len(rows)]])


@kernel
def _add_lengths(rows: Array, offsets: Array, first: int, lengths: Out) -> None:
    for row in range(len(rows)):
        lengths[rows[row] - first + 1] += offsets[row + 1] - offsets[row]
