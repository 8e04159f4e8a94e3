"""Writing a matrix as one `.mtx`, `.npy` or `.npz` file."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import numpy as np
from numpy.lib import format as npy

from raymr.base.errors import InputError
from raymr.base.units import format_size
from raymr.columns.batch import Batch
from raymr.columns.tile import Tile
from raymr.engine.chunks import gathered
from raymr.engine.context import doing
from raymr.io.results.delimited import Encoded, Style
from raymr.io.results.spec import Format, OutputSpec
from raymr.io.results.text_formats import PIECE_BYTES
from raymr.kernels.compiled import Array

if TYPE_CHECKING:
    from scipy.sparse import sparray

Piece = TypeVar("Piece", bound=Batch | Tile)

FIELDS = {"int64": "integer", "float64": "real", "complex128": "complex"}
SPACED = Style(" ", "\n")
HEADER_BYTES = 128


def encode_market(spec: OutputSpec, chunks: Iterable[Batch]) -> Iterator[Encoded]:
    for cells in filter(len, chunks):
        with doing("write"):
            if not spec.index_base:
                cells = cells.replace(row=cells.numbers("row") + 1, col=cells.numbers("col") + 1)
            if spec.dtype == "complex128":
                value = cells.numbers("value")
                cells = cells.replace(value=value.real, imag=value.imag)
            lines = SPACED.encode_batch(cells)
        yield lines


def write_market(spec: OutputSpec, stream: BinaryIO, pieces: Iterable[Encoded]) -> None:
    """The number of cells is known last. A comment pads the header to the room left for it."""
    assert spec.shape and spec.dtype
    stream.seek(HEADER_BYTES)
    rows = 0
    for piece in pieces:
        stream.write(piece.data.data)
        rows += len(piece)
    sizes = f"\n{spec.shape[0]} {spec.shape[1]} {rows}\n"
    banner = f"%%MatrixMarket matrix coordinate {FIELDS[spec.dtype]} general\n%"
    stream.seek(0)
    stream.write((banner.ljust(HEADER_BYTES - len(sizes)) + sizes).encode())


def encode_arrays(spec: OutputSpec, chunks: Iterable[Piece]) -> Iterator[Piece]:
    return gathered(chunks, PIECE_BYTES)


def write_npy(spec: OutputSpec, stream: BinaryIO, pieces: Iterable[Batch | Tile]) -> None:
    assert spec.shape
    dtype = np.dtype(spec.dtype)
    row_bytes = spec.shape[1] * dtype.itemsize
    size = spec.shape[0] * row_bytes
    if size > shutil.disk_usage(stream.name).free:
        raise InputError(
            f"An .npy file holds every cell, and {format_size(size)} do not fit the disk. "
            "Write .npz or .mtx instead."
        )
    npy.write_array_header_1_0(
        stream, {"descr": dtype.str, "fortran_order": False, "shape": spec.shape}
    )
    start = stream.tell()
    stream.truncate(start + size)
    if hasattr(os, "posix_fallocate"):  # a full disk under a map is a crash
        os.posix_fallocate(stream.fileno(), 0, start + size)

    def write(piece: Batch | Tile) -> None:
        if isinstance(piece, Tile):
            stream.seek(start + piece.top * row_bytes)
            for band in piece.bands(PIECE_BYTES // 32):
                stream.write(np.ascontiguousarray(band.values, dtype).data)
        else:  # a map that was kept would count as the driver's memory
            fill(np.memmap(stream.name, dtype, "r+", start, spec.shape), piece, spec)

    _write_behind(write, pieces)


def _write_behind(write: Callable[[Piece], None], pieces: Iterable[Piece]) -> None:
    """Write each piece in a thread, so that the driver keeps the actors busy meanwhile."""
    with ThreadPoolExecutor(1) as thread:
        previous = thread.submit(lambda: None)
        for piece in pieces:
            previous.result()
            previous = thread.submit(write, piece)
        previous.result()


def write_npz(spec: OutputSpec, stream: BinaryIO, pieces: Iterable[Batch]) -> None:
    from scipy import sparse

    sparse.save_npz(stream, to_sparse(spec, pieces), compressed=False)


def fill(array: Array, piece: Batch | Tile, spec: OutputSpec) -> None:
    if isinstance(piece, Tile):
        array[piece.top : piece.top + len(piece)] = piece.values
    else:
        array[_places(piece, spec)] = piece.numbers("value")


def _places(cells: Batch, spec: OutputSpec) -> tuple[Array, Array]:
    return cells.numbers("row") - spec.index_base, cells.numbers("col") - spec.index_base


def to_sparse(spec: OutputSpec, batches: Iterable[Batch]) -> "sparray":
    """CSR, unless its row pointers would far outweigh the cells: then COO."""
    from scipy import sparse

    assert spec.shape
    nothing = Batch(row=np.empty(0, int), col=np.empty(0, int), value=np.empty(0, spec.dtype))
    cells = Batch.concat([nothing, *batches])
    matrix = sparse.coo_array((cells.numbers("value"), _places(cells, spec)), spec.shape)
    return matrix.tocsr() if spec.shape[0] <= 2**24 + 8 * len(cells) else matrix


MATRIX_FORMATS = [
    Format("mtx", encode_market, write_market, for_matrices=True),
    Format("npz", encode_arrays, write_npz, for_matrices=True),
    Format("npy", encode_arrays, write_npy, for_matrices=True, takes_tiles=True),
]
