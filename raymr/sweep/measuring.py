"""Timing one point, and watching the machine meanwhile."""

import os
import platform
import shutil
import statistics
import threading
import time
from collections import Counter
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, Self

import psutil

import raymr
from raymr.config.sweep import Point
from raymr.dataset.dataset import Dataset
from raymr.engine.stats import Stats
from raymr.reports.sweep import Record
from raymr.sweep.answers import Digest, digest_folder

# Reading every process's memory map takes CPU time, so only the warm-up is watched.
WATCH_SECONDS = 0.05
# Warming up goes on until every actor has had a task, but an input may be too small for that.
WARM_UP_SECONDS = 3


class Timed(NamedTuple):
    seconds: float
    stats: Stats
    answer: Digest


def measure(point: Point, options: Mapping[str, object], repeats: int, scratch: Path) -> Record:
    def once() -> Timed:
        shutil.rmtree(scratch / "result", ignore_errors=True)
        return _time_run(point.job.build(options), point.count, scratch / "result")

    with Watch() as watch:
        deadline = time.monotonic() + WARM_UP_SECONDS
        while not _all_actors_worked(once().stats) and time.monotonic() < deadline:
            pass
    seconds, stats, digests = zip(*(once() for _ in range(repeats)), strict=True)
    median = statistics.median(seconds)
    typical = stats[seconds.index(statistics.median_low(seconds))].to_dict()
    phases: Counter[str] = Counter()
    for stage in typical["stages"]:
        phases[stage["action"].rstrip(" 0123456789")] += stage["seconds"]
    return {
        "seconds": median,
        "runs": seconds,
        "phase_seconds": phases,
        "records_per_second": typical["records_read"] / median,
        "bytes_per_second": typical["bytes_read"] / median,
        **{name: typical[name] for name in ("engine", "workers")},
        **{name: typical[name] for name in ("bytes_read", "bytes_shuffled", "bytes_spilled")},
        "peak_memory_bytes": watch.peak,
        "retries": sum(run.retries for run in stats),
        "answers": digests,
    }


def _time_run(dataset: Dataset, count: bool, folder: Path) -> Timed:
    start = time.perf_counter()
    rows = dataset.count() if count else dataset.write(folder)
    seconds = time.perf_counter() - start
    assert dataset.stats
    answer = Digest(rows) if isinstance(rows, int) else digest_folder(folder)
    return Timed(seconds, dataset.stats, answer)


def _all_actors_worked(stats: Stats) -> bool:
    actors = {span.actor for stage in stats.stages for span in stage.spans} - {"driver"}
    widest = max((stage.tasks for stage in stats.stages), default=0)
    return stats.engine == "inline" or len(actors) >= min(stats.workers, widest)


class Watch:
    """The peak memory of this process and its children."""

    def __init__(self) -> None:
        self.peak = 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        me = psutil.Process()
        while True:
            self.peak = max(self.peak, sum(map(_memory_share, [me, *me.children(recursive=True)])))
            if self._done.wait(WATCH_SECONDS):
                return


def _memory_share(process: psutil.Process) -> int:
    """Shared memory counts once, divided among the processes that use it."""
    try:
        memory = process.memory_full_info()
    except psutil.Error:
        return 0
    return getattr(memory, "pss", memory.uss)


def describe_machine() -> dict[str, object]:
    versions = {
        name: metadata.version(name) for name in ("ray", "numpy", "numba", "pyarrow", "scipy")
    }
    return {
        "hardware": {
            "system": platform.system(),
            "processor": platform.machine(),
            "cpus": os.cpu_count(),
            "memory_bytes": psutil.virtual_memory().total,
        },
        "versions": {"raymr": raymr.__version__, "python": platform.python_version(), **versions},
    }
