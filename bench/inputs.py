"""Seeded inputs for the workloads of users' own jobs."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import io, sparse

from raymr.generate.draws import add_hot_key, zipf_ranks
from raymr.generate.files import as_text, new_file, row_runs
from raymr.generate.graphs import graph

EVENTS_PER_FILE = 2_500_000
PAGES, COUNTRIES = 10**6, 200
LINE_BYTES = 100
FEATURES_PER_ROW = 30
LETTERS = np.frombuffer(
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+/", np.uint8
)
TPCH_ROWS = 6 * 10**6  # of `lineitem` at scale 1
# db-benchmark's small keys have this many values, and its large ones this many rows for each.
DB_GROUPS = 100


def events(output: str, *, rows: int, seed: int, hot: float = 0, per_user: float = 10) -> None:
    """A folder of Parquet files. A `hot` share of the events are one user's."""
    rng, folder = np.random.default_rng(seed), Path(f"{output}.unfinished")
    folder.mkdir(exist_ok=True)
    for number, start in enumerate(range(0, rows, EVENTS_PER_FILE)):
        count = min(EVENTS_PER_FILE, rows - start)
        columns = {
            "user": add_hot_key(rng, rng.integers(max(1, round(rows / per_user)), size=count), hot),
            "page": _named("/page/", zipf_ranks(rng, count, PAGES, 1.2)),
            "time": rng.integers(1_700_000_000, 1_730_000_000, count),
            "amount": rng.integers(1, 10_000, count),
        }
        pq.write_table(pa.table(columns), folder / f"{number:03}.parquet")
    folder.rename(output)


def events_as_text(output: str, *, rows: int, seed: int, per_user: float = 10) -> None:
    """The same events as one file of CSV or JSON Lines, as its name says."""
    with tempfile.TemporaryDirectory(dir=os.path.dirname(output)) as folder:
        events(f"{folder}/events", rows=rows, seed=seed, per_user=per_user)
        table = pl.scan_parquet(f"{folder}/events")
        (table.sink_csv if output.endswith(".csv") else table.sink_ndjson)(f"{folder}/text")
        os.rename(f"{folder}/text", output)


def access_log(output: str, *, rows: int, seed: int) -> None:
    """The events as a web server logs them. A few pages are not ASCII, and a few lines torn."""
    user, page, time, size = pl.col("user"), pl.col("page"), pl.col("time"), pl.col("amount")
    line = pl.format(
        '172.16.{}.{} - - [{} +0000] "GET {} HTTP/2.0" {} {} "-" "curl/8.5.0"',
        user // 250 % 250,
        user % 250,
        pl.from_epoch(time).dt.strftime("%d/%b/%Y:%T"),
        page.str.replace("/page/77", "/página/77", literal=True),
        (time % 10).replace_strict({0: 404, 1: 302, 2: 503}, default=200),
        size,
    )
    lines = pl.when(size == 1).then(line.str.head(40)).otherwise(line)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(output)) as folder:
        events(f"{folder}/events", rows=rows, seed=seed)
        log = pl.scan_parquet(f"{folder}/events").select(lines)
        log.sink_csv(f"{folder}/text", include_header=False, quote_style="never")
        os.rename(f"{folder}/text", output)


def users(output: str, *, rows: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    countries = _named("country ", rng.integers(COUNTRIES, size=rows))
    pq.write_table(pa.table({"user": rng.permutation(rows), "country": countries}), f"{output}~")
    os.rename(f"{output}~", output)


def _named(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, as_text(numbers), "")


def random_lines(output: str, *, rows: int, seed: int, hot: float = 0) -> None:
    """A `hot` share of the lines are all the same."""
    rng = np.random.default_rng(seed)
    same = LETTERS[rng.integers(len(LETTERS), size=LINE_BYTES)]
    with new_file(output) as file:
        for piece in row_runs(rows):
            lines = LETTERS[
                rng.integers(len(LETTERS), size=(len(piece), LINE_BYTES), dtype=np.uint8)
            ]
            lines[rng.random(len(piece)) < hot] = same
            lines[:, -1] = ord("\n")
            file.write(lines.data)


def tpch(output: str, *, rows: int, seed: int) -> None:
    program = Path(sys.executable).with_name("tpchgen-cli")
    scale = max(rows / TPCH_ROWS, 0.001)  # the generator fails far below that
    options = ["-s", f"{scale:g}", "--output-dir", f"{output}.unfinished"]
    subprocess.run([program, "parquet", *options], check=True, capture_output=True)
    os.rename(f"{output}.unfinished", output)


def db_benchmark(output: str, *, rows: int, seed: int) -> None:
    """A folder with the table of the group questions, and the four of the join questions."""
    rng, folder = np.random.default_rng(seed), Path(f"{output}.unfinished")
    folder.mkdir(exist_ok=True)
    key_counts = [max(10, rows // share) for share in (10**6, 10**3, 1)]
    pq.write_table(_db_facts(rng, rows), folder / "facts.parquet")
    pq.write_table(_db_join_side(rng, key_counts, is_left=True), folder / "left.parquet")
    for width, name in enumerate(["small", "medium", "large"], 1):
        side = _db_join_side(rng, key_counts[:width], is_left=False)
        pq.write_table(side, folder / f"{name}.parquet")
    folder.rename(output)


def _db_facts(rng: np.random.Generator, rows: int) -> pa.Table:
    """Three keys of text and three of integers, of which each third has many values."""
    key_counts = DB_GROUPS, DB_GROUPS, max(1, rows // DB_GROUPS)
    names = [
        pc.binary_join_element_wise(
            "id", pc.utf8_lpad(as_text(rng.integers(count, size=rows) + 1), digits, "0"), ""
        )
        for count, digits in zip(key_counts, (3, 3, 10), strict=True)
    ]
    numbers = [rng.integers(count, size=rows) + 1 for count in key_counts]
    keys = {f"id{place}": key for place, key in enumerate([*names, *numbers], 1)}
    values = {"v1": rng.integers(1, 6, rows), "v2": rng.integers(1, 16, rows)}
    return pa.table(keys | values | {"v3": rng.uniform(0, 100, rows).round(6)})


def _db_join_side(rng: np.random.Generator, key_counts: list[int], is_left: bool) -> pa.Table:
    """Integer keys from `id1` on, the last of them unique, and their text from `id4` on.

    Nine in ten of a key's values are on both sides.
    """
    rows = key_counts[-1]
    numbers, names = {}, {}
    for place, count in enumerate(key_counts, 1):
        lowest = 1 if is_left else 1 + count // 10
        numbers[f"id{place}"] = key = lowest + rng.permutation(rows) % count
        names[f"id{place + 3}"] = _named("id", key)
    value = {"v1" if is_left else "v2": rng.uniform(0, 100, rows).round(6)}
    return pa.table(numbers | names | value)


def weighted_graph(output: str, *, rows: int, seed: int) -> None:
    """The R-MAT graph with a third column, uniform between 0 and 1."""
    with tempfile.TemporaryDirectory(dir=os.path.dirname(output)) as folder:
        graph(f"{folder}/edges", rows=rows, seed=seed)
        edges = pl.scan_csv(f"{folder}/edges", separator="\t", has_header=False)
        weights = (pl.col("index").hash(seed) / 2**64).alias("weight")
        edges = edges.with_row_index().with_columns(weights).drop("index")
        edges.sink_csv(f"{folder}/text", separator="\t", include_header=False, float_precision=6)
        os.rename(f"{folder}/text", output)


def features(output: str, *, rows: int, seed: int) -> None:
    """Floats in half as many columns as rows. Low columns are common, as frequent words are."""
    rng, width = np.random.default_rng(seed), rows // 2
    count = rows * FEATURES_PER_ROW
    places = np.arange(count) // FEATURES_PER_ROW, (width * rng.random(count) ** 2).astype(int)
    with new_file(output) as file:
        io.mmwrite(file, sparse.csr_array((rng.random(count), places), (rows, width)))


KINDS = {
    kind.__name__: kind
    for kind in (
        events,
        events_as_text,
        access_log,
        users,
        random_lines,
        tpch,
        db_benchmark,
        weighted_graph,
        features,
    )
}
