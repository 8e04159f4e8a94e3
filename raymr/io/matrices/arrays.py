"""Reading numpy and scipy matrices, from memory and from `.npy` and `.npz` files."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib import format as npy

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.keys import narrow_integers
from raymr.columns.tile import CELLS_PER_BATCH, Tile
from raymr.io.readers import COMPRESSION_RATIO, Split
from raymr.io.storage.compression import Stream
from raymr.io.storage.files import File
from raymr.kernels.compiled import Array

if TYPE_CHECKING:
    from scipy.sparse import sparray, spmatrix

KINDS = {"b": "int64", "i": "int64", "u": "int64", "f": "float64", "c": "complex128"}
TILE_BYTES = 32 * MB


def value_type(dtype: np.dtype, name: str) -> str:
    if dtype.kind not in KINDS:
        raise InputError(f"{name} holds values of type {dtype}, but a matrix holds numbers.")
    return KINDS[dtype.kind]


def widen_values(values: Array, name: str) -> Array:
    if values.dtype.kind == "u" and values.max(initial=0) >= 2**63:
        raise InputError(f"{name} holds {values.max()}, which overflows int64. Save it as floats.")
    return values.astype(value_type(values.dtype, name), copy=False)


def narrow_indices(cells: Batch) -> Batch:
    return cells.replace(
        row=narrow_integers(cells.numbers("row")), col=narrow_integers(cells.numbers("col"))
    )


def sparse_cells(matrix: "sparray | spmatrix", name: str) -> Iterator[Batch]:
    """Zeros that the matrix stores are cells too."""
    cells = matrix.tocoo()
    for start in range(0, cells.nnz, 8 * CELLS_PER_BATCH):
        row, col, value = (
            a[start : start + 8 * CELLS_PER_BATCH] for a in (*cells.coords, cells.data)
        )
        yield Batch(
            row=narrow_integers(row), col=narrow_integers(col), value=widen_values(value, name)
        )


def require_two_dimensions(shape: tuple[int, ...], name: str) -> tuple[int, int]:
    if len(shape) != 2:
        raise InputError(f"{name} has the shape {shape}, but a matrix has two dimensions.")
    return int(shape[0]), int(shape[1])


def _read_header(stream: Stream) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether the array is stored column by column, and the type."""
    old = npy.read_magic(stream) == (1, 0)
    return npy.read_array_header_1_0(stream) if old else npy.read_array_header_2_0(stream)


@dataclass(frozen=True)
class NpyReader:
    """Splits are ranges of rows, or of columns if the file is stored `by_column`."""

    file: File
    shape: tuple[int, int]
    by_column: bool
    dtype: np.dtype
    skip: int

    description = "numpy array"

    @classmethod
    def of(cls, file: File) -> "NpyReader":
        with file.open_start() as raw:
            try:
                shape, by_column, dtype = _read_header(raw)
            except ValueError as error:
                raise InputError(f"{file.name} is no uncompressed .npy file: {error}") from None
            reader = cls(
                file, require_two_dimensions(shape, file.name), by_column, dtype, raw.tell()
            )
        value_type(dtype, file.name)
        if file.size < reader.skip + shape[0] * shape[1] * dtype.itemsize:
            raise InputError(f"{file.name} is cut short: it is too small for its shape {shape}.")
        return reader

    @property
    def _line_bytes(self) -> int:
        return self.shape[0 if self.by_column else 1] * self.dtype.itemsize

    def splits(self, size: int) -> Iterator[Split]:
        if not self._line_bytes:
            return
        lines = self.shape[1 if self.by_column else 0]
        step = max(1, min(size, TILE_BYTES) // self._line_bytes)
        for start in range(0, lines, step):
            stop = min(start + step, lines)
            yield Split(self, start, stop, (stop - start) * self._line_bytes)

    def fetch(self, start: int, stop: int) -> Iterator[Tile]:
        data = np.empty((stop - start) * self._line_bytes, np.uint8)
        with self.file.open(0) as raw:
            raw.seek(self.skip + start * self._line_bytes)
            raw.readinto(data.data)
        yield Tile(start, data.view(self.dtype).reshape(stop - start, -1))

    def parse(self, pieces: Iterator[Tile]) -> Iterator[Tile | Batch]:
        for piece in pieces:
            tile = Tile(piece.top, widen_values(piece.values, self.file.name))
            if self.by_column:
                for cells in tile.cells(tile.values.dtype.name):
                    yield cells.replace(row=cells.numbers("col"), col=cells.numbers("row"))
            else:
                yield tile


@dataclass(frozen=True)
class NpzReader:
    """A zip archive cannot be split, so one task loads all of it."""

    file: File
    shape: tuple[int, int]
    dtype: str

    description = "scipy sparse matrix"

    @classmethod
    def of(cls, file: File) -> "NpzReader":
        try:
            with file.open_start() as raw, np.load(raw) as archive:
                shape = tuple(archive["shape"])
                _, _, dtype = _read_header(archive.zip.open("data.npy"))
        except (KeyError, zipfile.BadZipFile, TypeError, ValueError) as error:
            raise InputError(f"{file.name} is not from scipy.sparse.save_npz: {error}") from None
        return cls(file, require_two_dimensions(shape, file.name), value_type(dtype, file.name))

    def splits(self, size: int) -> Iterator[Split]:
        yield Split(self, 0, 1, self.file.size * COMPRESSION_RATIO)

    def fetch(self, start: int, stop: int) -> Iterator[Batch]:
        from scipy import sparse

        with self.file.open() as raw:
            try:
                matrix = sparse.load_npz(raw)
                if hasattr(matrix, "check_format"):
                    matrix.check_format(full_check=True)
            except (KeyError, zipfile.BadZipFile, ValueError) as error:
                raise InputError(f"{self.file.name} is damaged: {error}") from None
        return sparse_cells(matrix, self.file.name)

    def parse(self, pieces: Iterator[Batch]) -> Iterator[Batch]:
        return pieces
