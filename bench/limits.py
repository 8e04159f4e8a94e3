"""Check raymr's limits on memory, skew, small inputs and clusters. Exits with 1 on a miss."""

import argparse
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from pyarrow import csv

import raymr
from bench.files import scratch, size_of
from bench.outsize import large_records, one_group
from bench.processes import Run, Warm, cold, watched
from bench.report import TIMES, markdown
from bench.skewed import contrasts
from bench.workloads import JOBS, Workload
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.place import Place
from raymr.jobs import JOBS as BUILT_IN

TIGHT = {"memory": "512MB", "workers": 2, "store": "1GB"}
MAX_PEAK_GB = 3.5
REPEATS = 3


class Finding(NamedTuple):
    what: str
    value: float
    limit: float
    unit: str


def memory(job: str, data: Path, scale: float) -> Iterator[Finding]:
    workload = JOBS[job]
    needed, free = workload.disk_gb * 10 * scale, shutil.disk_usage(data).free / 1e9
    if needed > free:
        raise SystemExit(
            f"{job} needs {needed:.0f} GB in {data}, which has {free:.0f}. Use --data."
        )
    seconds, work = [], []
    for size in (scale, 10 * scale):
        inputs = workload.inputs(data, size)
        with Warm("raymr", job, **TIGHT) as warm:
            peak = _run(warm, workload, data, size, watch=True).peak_bytes
            os.sync()  # or writing back earlier files would slow the timed runs
            seconds.append(median(_run(warm, workload, data, size).seconds for _ in range(REPEATS)))
        work.append(_wedges(*inputs) if job in ("triangles", "clustering") else size)
        megabytes = sum(map(size_of, inputs)) / 1e6
        yield Finding(f"peak on {megabytes:,.0f} MB", peak / 1e9, MAX_PEAK_GB, " GB")
    growth = max(10, work[1] / work[0])
    what = f"{seconds[1]:.1f} s against {seconds[0]:.2f} s, for {growth:.1f}{TIMES} the work"
    yield Finding(what, seconds[1] / seconds[0], 1.3 * growth, TIMES)


def _wedges(path: Path) -> int:
    """The multiplications of a degree-ordered triangle count. They grow faster than the edges."""
    layout = csv.ReadOptions(column_names=["a", "b"]), csv.ParseOptions(delimiter="\t")
    a, b = (column.to_numpy() for column in csv.read_csv(path, *layout).columns)
    words = np.sort((np.minimum(a, b) << 32 | np.maximum(a, b))[a != b])
    a, b = np.divmod(words[np.append(True, words[1:] != words[:-1])], 2**32)
    degrees = np.bincount(np.concatenate([a, b]))
    turned = degrees[a] > degrees[b]
    out = np.bincount(np.where(turned, b, a), minlength=len(degrees))
    return max(1, int(out[np.where(turned, a, b)].sum()))


def skew(job: str, data: Path, scale: float) -> Iterator[Finding]:
    """An even input with more output would flatter, so its time is cut in proportion."""

    def run(warm: Warm, inputs: list[Path]) -> tuple[float, int]:
        with scratch(data) as folder:
            done = warm.run(inputs, folder / "result")
            return done.seconds, done.stats["records_read"] + _rows_written(folder / "result")

    with Warm("raymr", job, **TIGHT) as warm:
        for what, *sides in contrasts(job, data, scale):
            _, *rounds = ([run(warm, side) for side in sides] for _ in range(1 + REPEATS))
            (skewed, records), (even, even_records) = np.median(rounds, axis=0)
            share = min(1, records / even_records)
            what += f": {skewed:.2f} s against {even:.2f} s, for {share:.0%} of the rows in and out"
            yield Finding(what, skewed / (even * share), 1.5, TIMES)


def _rows_written(result: Path) -> int:
    manifest = result.is_dir() and Manifest.read(Place.of(result))
    return sum(part.rows for part in manifest.parts) if manifest else 1


def outsize(job: str, data: Path, scale: float) -> Iterator[Finding]:
    if job != "group":
        return
    with scratch(data) as folder, raymr.connect(engine="ray", **TIGHT):
        cases = one_group(folder, math.ceil(2e8 * scale)), large_records(math.ceil(50 * scale))
        for what, rows, answer in chain(*cases):
            with watched(os.getpid(), watch=True) as run:
                if rows.collect() != answer:
                    raise SystemExit(f"The {what} is wrong.")
            what += f", in {rows.stats.seconds:.0f} s"
            yield Finding(what, run.peak_bytes / 1e9, MAX_PEAK_GB, " GB")


def small(job: str, data: Path, _: float) -> Iterator[Finding]:
    if job not in BUILT_IN:
        return
    inputs = JOBS[job].varied(rows=3 if job == "matmul" else 10).inputs(data, 1)

    def answer() -> float:
        with scratch(data) as folder:
            return cold("raymr", job, inputs, folder / JOBS[job].result).seconds

    yield Finding("ten lines", _settled(answer), 1, " s")
    if job == "topk":
        yield Finding("raymr --help", _settled(_help_seconds), 0.4, " s")


def driver(job: str, data: Path, scale: float) -> Iterator[Finding]:
    if job != "topk":
        return
    (path,) = JOBS[job].inputs(data, scale)
    split_size = math.ceil(path.stat().st_size / 2_000)
    with Warm("raymr", job, **TIGHT, split_size=split_size, partitions=500) as warm:
        run = _run(warm, JOBS[job], data, scale, watch=True)
    what = f"driver's peak with 2,000 splits and 500 partitions, in {run.seconds:.1f} s"
    yield Finding(what, run.own_peak_bytes / 1e9, 1, " GB")


def joined(job: str, data: Path, scale: float) -> Iterator[Finding]:
    """Ten times the benchmark's input, on a Ray of one node that the user started."""
    if job != "topk":
        return
    settings = {name: value for name, value in TIGHT.items() if name != "store"}
    with (
        Warm("raymr", job, **TIGHT) as private,
        Warm("raymr", job, **settings, init="1GB") as users,
    ):
        pair = private, users
        _, *rounds = (
            [_run(warm, JOBS[job], data, share).seconds for warm in pair]
            for share in [scale] + [10 * scale] * REPEATS
        )
    first, second = np.median(rounds, axis=0)
    what = f"{second:.1f} s after ray.init(), against {first:.1f} s on a private Ray"
    yield Finding(what, second / first, 1.15, TIMES)


def classic(job: str, data: Path, scale: float) -> Iterator[Finding]:
    """Top-k of 10¹⁰ keys, which are a hundred hard links to the benchmark's file."""
    if job != "topk":
        return
    (path,) = JOBS[job].inputs(data, scale)
    with scratch(data) as folder, Warm("raymr", job, store="2GB") as warm:
        links, once, hundred = folder / "links", folder / "once.tsv", folder / "hundred.tsv"
        links.mkdir()
        for number in range(100):
            os.link(path, links / f"{number}.txt")
        warm.run([path], once)
        run = warm.run([links], hundred, watch=True)
        if _counts(hundred) != [(key, 100 * count) for key, count in _counts(once)]:
            raise SystemExit("A hundred copies do not give a hundred times the counts.")
        size, spilled = size_of(links) / 1e9, run.stats["bytes_spilled"] / 1e9
    what = (
        f"{size:.0f} GB, with {spilled:.0f} GB spilled and a peak of {run.peak_bytes / 1e9:.1f} GB"
    )
    yield Finding(what, run.seconds, math.inf, " s")


def _counts(path: Path) -> list[tuple[str, int]]:
    return [(key, int(count)) for key, count in map(str.split, path.read_text().splitlines())]


def many_files(job: str, data: Path, scale: float) -> Iterator[Finding]:
    """In this process, or a hand-over to Ray would fall into just one of the runs."""
    if job == "group":
        with raymr.connect(engine="inline"):
            yield from _appends(data, round(10_000 * scale))
            yield _whole_files(data, round(10_000 * scale))


def _appends(data: Path, parts: int) -> Iterator[Finding]:
    rows = raymr.from_arrow({"day": np.zeros(1000, np.int64), "n": np.arange(1000)})
    for format in ("parquet", "delta"):
        with scratch(data) as folder:
            table = raymr.from_arrow({"day": np.arange(parts), "n": np.arange(parts)})
            table.write(folder / "table", format=format, partition_by="day")
            append = partial(rows.write, folder / "table", mode="append")
            what = f"1,000 rows appended to {parts:,} parts of {format}"
            yield Finding(what, _settled(partial(_seconds, append)), 1, " s")


def _whole_files(data: Path, few: int) -> Finding:
    seconds = []
    for count in (few, 10 * few):
        with scratch(data) as folder:
            for number in range(count):
                (folder / str(number)).write_text("some words\n" * 100)
            lengths = raymr.read_files(folder).apply(lambda file: len(file.content))
            seconds.append(_settled(partial(_seconds, lengths.collect)))
    what = f"{10 * few:,} whole files: {seconds[1]:.1f} s against {seconds[0]:.2f} s for a tenth"
    return Finding(what, seconds[1] / seconds[0], 13, TIMES)


def _run(warm: Warm, workload: Workload, data: Path, scale: float, watch: bool = False) -> Run:
    with scratch(data) as folder:
        return warm.run(workload.inputs(data, scale), folder / workload.result, watch)


def _settled(measure: Callable[[], float]) -> float:
    measure()  # fills the kernel cache
    return median(measure() for _ in range(REPEATS))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _help_seconds() -> float:
    command = [sys.executable, "-m", "raymr", "--help"]
    return _seconds(partial(subprocess.run, command, check=True, capture_output=True))


CHECKS = {
    "memory": memory,
    "skew": skew,
    "outsize": outsize,
    "small": small,
    "driver": driver,
    "joined": joined,
    "files": many_files,
    "classic": classic,
}
# It takes five minutes, and 45 GB of disk.
USUAL_CHECKS = [name for name in CHECKS if name != "classic"]


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.limits", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"{', '.join([*CHECKS, *JOBS])} (default: all but classic)"
    )
    parser.add_argument("--scale", type=float, default=1, help="share of the full input sizes")
    parser.add_argument("--data", type=Path, help="keep inputs here, and reuse those already there")
    options = parser.parse_args()
    if unknown := {*options.names} - {*CHECKS, *JOBS}:
        parser.error(f"unknown name: {', '.join(sorted(unknown))}. --help lists the names.")
    if options.scale <= 0:
        parser.error("--scale must be above 0.")
    print(markdown(("Check", "Job", "What", "Measured", "Limit"), []))
    missed = False
    for check in [name for name in options.names if name in CHECKS] or USUAL_CHECKS:
        for job in [name for name in options.names if name in JOBS] or JOBS:
            with scratch(options.data) as temporary:
                data = (options.data or temporary).resolve()
                for what, value, limit, unit in CHECKS[check](job, data, options.scale):
                    missed |= value > limit
                    verdict = f"{limit:.3g}{unit}: {'MISSED' if value > limit else 'holds'}"
                    row = check, job, what, f"{value:.2f}{unit}", verdict * math.isfinite(limit)
                    print(f"| {' | '.join(row)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
