"""Writing a generated file piece by piece."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from raymr.engine.errors import InputError
from raymr.sweep.generate.draws import Ints

# Enough to hide the cost of a numpy call, and only some MB of text.
PIECE_ITEMS = 1 << 18


@contextmanager
def staged(output: str) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is complete."""
    target = Path(output)
    if "://" in str(output) or target.is_dir():
        raise InputError(f"{output} is not a local file. Give -o a file name.")
    if target.suffix in (".gz", ".bz2", ".zst", ".parquet", ".npz"):
        raise InputError(f"{output}: generate does not write {target.suffix}. Name it .txt.")
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = draft.open("wb")
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Choose another -o.") from None
    try:
        with file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def pieces(rows: int, width: int = 1) -> Iterator[Ints]:
    """The row numbers, a bounded run at a time, for rows of `width` items."""
    step = max(1, PIECE_ITEMS // width)
    for start in range(0, rows, step):
        yield np.arange(start, min(start + step, rows))


def as_text(values: Any) -> pa.Array:
    return pc.cast(values, pa.string())


def joined(items: Any, starts: Ints, separator: str) -> pa.Array:
    """One text for each run of items. A run ends where the next starts."""
    offsets = np.append(starts, len(items)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, as_text(items)), separator)


def write_lines(file: BinaryIO, *parts: Any) -> None:
    """Write a line for each row of the parts, which are columns or fixed text."""
    lines = pc.binary_join_element_wise(*map(as_text, parts), "\n", "")
    file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
