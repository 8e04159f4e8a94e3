"""Where inputs and results go, and whether two results hold the same answer."""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl


@contextmanager
def scratch(parent: Path | None, keep: bool = False) -> Iterator[Path]:
    """A new folder, deleted afterwards unless it is to be kept."""
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    if keep:
        yield Path(tempfile.mkdtemp(prefix="raymr-bench-", dir=parent)).resolve()
        return
    with tempfile.TemporaryDirectory(prefix="raymr-bench-", dir=parent) as folder:
        yield Path(folder).resolve()


def digest(result: Path) -> tuple[int, ...]:
    """Equal for equal answers, whatever the order of the rows and the number of files."""
    if result.suffix == ".npy":
        array = np.load(result, mmap_mode="r")
        return *array.shape, zlib.crc32(np.ascontiguousarray(array, np.int64).data)
    if result.suffix == ".mtx":
        with result.open() as file:
            number, sizes = next((n, line) for n, line in enumerate(file, 1) if line[0] != "%")
        return *map(int, sizes.split()), *_hash_lines([result], skip=number)
    return _hash_lines(sorted(result.glob("part-*")) if result.is_dir() else [result])


def _hash_lines(paths: list[Path], skip: int = 0) -> tuple[int, ...]:
    if not (paths := [path for path in paths if path.stat().st_size]):
        return 0, 0
    lines = pl.scan_csv(
        paths,
        has_header=False,
        separator="\x1f",
        quote_char=None,
        skip_lines=skip,
        schema={"line": pl.String},
    )
    return lines.select(pl.len(), pl.col("line").hash().sum()).collect(engine="streaming").row(0)
