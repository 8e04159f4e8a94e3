"""Writing a generated file piece by piece."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raymr.base.errors import InputError
from raymr.generate.draws import Ints
from raymr.io.results.target import Target, lasting_place

# Enough to hide the cost of a numpy call, and only some MB of text.
PIECE_ITEMS = 1 << 18


@contextmanager
def new_file(output: str) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is complete."""
    suffix = Path(output).suffix
    if suffix in (".gz", ".bz2", ".zst", ".parquet", ".npz"):
        raise InputError(f"{output}: generate does not write {suffix}. Name it .txt.")
    with Target(lasting_place(output), is_file=True, overwrite=True).new_file() as file:
        yield file


def row_runs(rows: int, width: int = 1) -> Iterator[Ints]:
    """The row numbers, a bounded run at a time, for rows of `width` items."""
    step = max(1, PIECE_ITEMS // width)
    for start in range(0, rows, step):
        yield np.arange(start, min(start + step, rows))


def as_text(values: pa.Array | np.ndarray | str) -> pa.Array:
    return pc.cast(values, pa.string())


def join_runs(items: pa.Array | Ints, starts: Ints, separator: str) -> pa.Array:
    """One text for each run of items. A run ends where the next starts."""
    offsets = np.append(starts, len(items)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, as_text(items)), separator)


def write_lines(file: BinaryIO, *parts: pa.Array | np.ndarray | str) -> None:
    """Write a line for each row of the parts, which are columns or fixed text."""
    lines = pc.binary_join_element_wise(*map(as_text, parts), "\n", "")
    file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
