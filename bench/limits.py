"""Check raymr's limits on memory, skew, small inputs and the driver. Exits with 1 on a miss."""

import argparse
import math
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from pyarrow import csv

from bench.files import scratch
from bench.processes import Run, Warm, cold
from bench.report import TIMES, markdown
from bench.workloads import WORKLOADS, Workload

JOBS = {workload.job: workload for workload in WORKLOADS.values()}
JOBS["topk"] = WORKLOADS["topk-uniform"]
TIGHT = {"memory": "512MB", "workers": 2, "store": "1GB"}
REPEATS = 3
HUB = 5_000
PAIRS_PER_FAMILY_ROW = 34 / 18


class Finding(NamedTuple):
    what: str
    value: float
    limit: float
    unit: str


def memory(job: str, data: Path, scale: float) -> Iterator[Finding]:
    workload, small = JOBS[job], scale * (1 if job == "topk" else 0.3)
    needed, free = workload.disk_gb * 10 * small, shutil.disk_usage(data).free / 1e9
    if needed > free:
        raise SystemExit(
            f"{job} needs {needed:.0f} GB in {data}, which has {free:.0f}. Use --data."
        )
    seconds, work = [], []
    for size in (small, 10 * small):
        inputs = workload.inputs(data, size)
        with Warm("raymr", job, **TIGHT) as warm, scratch(data) as folder:
            _run(warm, workload, data, small / 10)
            run = warm.run(inputs, folder / workload.result, watch=True)
        work.append(_wedges(*inputs) if job == "triangles" else size)
        seconds.append(run.seconds)
        megabytes = sum(path.stat().st_size for path in inputs) / 1e6
        what = f"peak on {megabytes:,.0f} MB, in {run.seconds:.1f} s"
        yield Finding(what, run.peak_bytes / 1e9, 3.5, " GB")
    growth = max(10, work[1] / work[0])
    what = f"time for 10{TIMES} the input, {growth:.0f}{TIMES} the work"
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
    even = JOBS[job]
    if job == "grandparents":
        hub = round(HUB * math.sqrt(scale))
        rows = even.rows + round((2 * hub - hub**2 / PAIRS_PER_FAMILY_ROW) / scale)
        what, skewed = f"a hub of {hub:,}", replace(even, rows=rows).varied(hub=hub)
    elif job in ("topk", "wordcount"):
        what, skewed = "half on one key", even.varied(hot=0.5)
    else:
        return
    with Warm("raymr", job, **TIGHT) as warm:
        _run(warm, even, data, scale / 10)
        rounds = [
            [_run(warm, workload, data, scale).seconds for workload in (skewed, even)]
            for _ in range(REPEATS)
        ]
    uneven, plain = map(median, zip(*rounds, strict=True))
    yield Finding(f"{what}: {uneven:.1f} s against {plain:.1f} s", uneven / plain, 1.5, TIMES)


def small(job: str, data: Path, _: float) -> Iterator[Finding]:
    if job == "wordcount":
        return
    inputs = JOBS[job].varied(rows=3 if job == "matmul" else 10).inputs(data, 1)

    def answer() -> float:
        with scratch(data) as folder:
            return cold("raymr", job, inputs, folder / JOBS[job].result, engine="auto").seconds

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


def _run(warm: Warm, workload: Workload, data: Path, scale: float, watch: bool = False) -> Run:
    with scratch(data) as folder:
        return warm.run(workload.inputs(data, scale), folder / workload.result, watch)


def _settled(measure: Callable[[], float]) -> float:
    measure()  # fills the kernel cache
    return median(measure() for _ in range(REPEATS))


def _help_seconds() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "raymr", "--help"], check=True, capture_output=True)
    return time.perf_counter() - start


CHECKS = {"memory": memory, "skew": skew, "small": small, "driver": driver}


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.limits", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"{', '.join([*CHECKS, *JOBS])} (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="share of the full input sizes")
    parser.add_argument("--data", type=Path, help="keep inputs here, and reuse those already there")
    options = parser.parse_args()
    if unknown := {*options.names} - {*CHECKS, *JOBS}:
        parser.error(f"unknown name: {', '.join(sorted(unknown))}. --help lists the names.")
    if options.scale <= 0:
        parser.error("--scale must be above 0.")
    print(markdown(("Check", "Job", "What", "Measured", "Limit"), []))
    missed = False
    for check in [name for name in options.names if name in CHECKS] or CHECKS:
        for job in [name for name in options.names if name in JOBS] or JOBS:
            with scratch(options.data) as temporary:
                data = (options.data or temporary).resolve()
                for what, value, limit, unit in CHECKS[check](job, data, options.scale):
                    missed |= value > limit
                    verdict = f"{limit:.3g}{unit}: {'MISSED' if value > limit else 'holds'}"
                    row = check, job, what, f"{value:.2f}{unit}", verdict
                    print(f"| {' | '.join(row)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
