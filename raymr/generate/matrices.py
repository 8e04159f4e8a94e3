"""Inputs of the matrix jobs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.generate.draws import Ints, Seed
from raymr.generate.files import new_file, row_runs, write_lines

# Runs of whole rows: the rows' numbers, then each row's columns and values.
Bands = Iterator[tuple[Ints, Ints, NDArray[np.number]]]

FIELDS = {"int64": "integer", "float64": "real"}


def matrix(
    output: str,
    *,
    rows: Annotated[int, "number of rows"] = 1_000,
    cols: Annotated[int | None, "number of columns (default: as many as rows)"] = None,
    per_row: Annotated[int, "stored cells a row, at most"] = 8,
    dense: Annotated[bool, "store every cell"] = False,
    dtype: Annotated[Literal["int64", "float64"], "type of the values"] = "int64",
    seed: Seed = 0,
) -> None:
    """A random matrix of values from 1 to 9, as .mtx, as .npy, or else as `i,j<TAB>v` cells.

    Example: raymr generate matrix --rows 1e4 --per-row 8 -o a.mtx
    """
    require_at_least(1, rows=rows, cols=cols, per_row=per_row)
    require_at_least(0, seed=seed)
    if dtype not in FIELDS:
        raise InputError(Flag("dtype"), f" is int64 or float64, not {dtype!r}.")
    cols = cols or rows
    per_row = cols if dense else min(per_row, cols)
    bands = _draw_bands(rows, cols, per_row, dtype, np.random.default_rng(seed))
    with new_file(output) as file:
        match Path(output).suffix:
            case ".npy":
                _write_array(file, bands, (rows, cols), dtype)
            case ".mtx":
                file.write(f"%%MatrixMarket matrix coordinate {FIELDS[dtype]} general\n".encode())
                file.write(f"{rows} {cols} {rows * per_row}\n".encode())
                _write_cells(file, bands, " ", " ")
            case _:
                _write_cells(file, bands, ",", "\t")


def _draw_bands(rows: int, cols: int, per_row: int, dtype: str, rng: np.random.Generator) -> Bands:
    for band in row_runs(rows, per_row):
        shape = len(band), per_row
        # Sorted draws, each moved up by its place, never repeat.
        columns = np.sort(rng.integers(cols - per_row + 1, size=shape)) + np.arange(per_row)
        values = rng.integers(1, 10, shape) if dtype == "int64" else rng.uniform(1, 9, shape)
        yield band, columns, values


def _write_cells(file: BinaryIO, bands: Bands, after_row: str, after_column: str) -> None:
    for band, columns, values in bands:
        rows = band.repeat(columns.shape[1])
        write_lines(file, rows + 1, after_row, columns.ravel() + 1, after_column, values.ravel())


def _write_array(file: BinaryIO, bands: Bands, shape: tuple[int, int], dtype: str) -> None:
    header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for _, columns, values in bands:
        for rows in row_runs(len(columns), shape[1]):
            block = np.zeros((len(rows), shape[1]), dtype)
            np.put_along_axis(block, columns[rows], values[rows], axis=1)
            file.write(block.data)
