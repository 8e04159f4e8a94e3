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
    """Equal for equal answers, in any number of files and, unless sorted, any order."""
    if result.name == "tables":
        return _hash_rows(_parts(result))
    if result.name == "ordered-tables":
        return _hash_rows(_parts(result), in_order=True)
    if result.name == "float-tables":
        return _hash_rows_with_floats(_parts(result))
    if result.name == "sorted":
        return _hash_in_order(_parts(result))
    if result.name == "nodes":  # tools differ in what they say about them
        return _hash_lines(_lines(_parts(result)).select(pl.col("line").str.extract(r"(\S+)")))
    if result.suffix == ".npy":
        array = np.load(result, mmap_mode="r")
        return *array.shape, zlib.crc32(np.ascontiguousarray(array, np.int64).data)
    hashed = _hash_with_floats if result.stem == "floats" else _hash_lines
    if result.suffix == ".mtx":
        with result.open() as file:
            number, sizes = next((n, line) for n, line in enumerate(file, 1) if line[0] != "%")
        return *map(int, sizes.split()), *hashed(_lines([result], skip=number))
    return hashed(_lines(_parts(result)))


def size_of(path: Path) -> int:
    return sum(part.stat().st_size for part in _parts(path))


def _parts(result: Path) -> list[Path]:
    return sorted(result.glob("[!._]*")) if result.is_dir() else [result]


def _hash_rows(paths: list[Path], in_order: bool = False) -> tuple[int, ...]:
    """Of Parquet files. Tools differ in their columns' names and widths, and in a mean's digits."""
    rows = pl.concat([pl.scan_parquet(path) for path in paths], how="vertical_relaxed")
    if in_order:
        rows = rows.with_row_index("place in the result")
    rows = rows.with_columns(pl.selectors.numeric().cast(pl.Float64).round_sig_figs(11))
    hashes = pl.struct(pl.all()).hash().sum()
    return rows.select(pl.len(), hashes).collect(engine="streaming").row(0)


def _hash_rows_with_floats(paths: list[Path]) -> tuple[int, ...]:
    """Among millions of floats some would round differently, so they count by weighted sums."""
    rows = pl.scan_parquet(paths).with_columns(pl.selectors.integer().cast(pl.Int64))
    others = pl.struct(~pl.selectors.float()).hash()
    floats = pl.selectors.float().fill_nan(-1).fill_null(-2)
    weighted = (floats * (others / 2**64)).sum().round_sig_figs(10).hash()
    return rows.select(pl.len(), others.sum().alias("other columns"), weighted).collect().row(0)


def _hash_in_order(paths: list[Path]) -> tuple[int, ...]:
    checksum = 0
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(2**24):
                checksum = zlib.crc32(block, checksum)
    return (checksum,)


def _lines(paths: list[Path], skip: int = 0) -> pl.LazyFrame:
    if not (paths := [path for path in paths if path.stat().st_size]):
        return pl.LazyFrame(schema={"line": pl.String})
    return pl.scan_csv(
        paths,
        has_header=False,
        separator="\x1f",
        quote_char=None,
        skip_lines=skip,
        schema={"line": pl.String},
    )


def _hash_lines(lines: pl.LazyFrame) -> tuple[int, ...]:
    return lines.select(pl.len(), pl.col("line").hash().sum()).collect(engine="streaming").row(0)


def _hash_with_floats(lines: pl.LazyFrame) -> tuple[int, ...]:
    """Each line ends in a float, whose last digits may differ. They count by a weighted sum."""
    start, value = (pl.col("line").str.extract(r"(.*)\s(\S+)", group) for group in (1, 2))
    weighted = (value.cast(float) * (start.hash() / 2**64)).sum().round_sig_figs(10).hash()
    return lines.select(pl.len(), start.hash().sum(), weighted=weighted).collect().row(0)
