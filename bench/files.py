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
    """Equal for equal answers, in any number of files and, unless `sorted`, any order."""
    if result.name == "tables":
        return _hash_rows(_parts(result))
    if result.name == "sorted":
        return _hash_in_order(_parts(result))
    if result.suffix == ".npy":
        array = np.load(result, mmap_mode="r")
        return *array.shape, zlib.crc32(np.ascontiguousarray(array, np.int64).data)
    if result.suffix == ".mtx":
        with result.open() as file:
            number, sizes = next((n, line) for n, line in enumerate(file, 1) if line[0] != "%")
        return *map(int, sizes.split()), *_hash_lines([result], skip=number)
    return _hash_lines(_parts(result))


def size_of(path: Path) -> int:
    return sum(part.stat().st_size for part in _parts(path))


def _parts(result: Path) -> list[Path]:
    return sorted(result.glob("[!._]*")) if result.is_dir() else [result]


def _hash_rows(paths: list[Path]) -> tuple[int, ...]:
    """Of Parquet files. Tools differ in their columns' names and widths, and in a mean's digits."""
    rows = pl.concat([pl.scan_parquet(path) for path in paths], how="vertical_relaxed")
    rows = rows.with_columns(pl.selectors.numeric().cast(pl.Float64).round_sig_figs(11))
    hashes = pl.struct(pl.all()).hash().sum()
    return rows.select(pl.len(), hashes).collect(engine="streaming").row(0)


def _hash_in_order(paths: list[Path]) -> tuple[int, ...]:
    checksum = 0
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(2**24):
                checksum = zlib.crc32(block, checksum)
    return (checksum,)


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
