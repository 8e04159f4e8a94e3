"""Timing a contender, warm or cold, and watching its memory."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from bench.contenders import LABEL_ROUNDS, ROUNDS, TOOLS, first_node
from raymr.jobs import JOBS as BUILT_IN

# Reading PSS walks the page tables. Resting this many times as long keeps it to 5% of a core.
REST_FACTOR = 19
MIN_REST_SECONDS = 0.05
# They make a command do what its function in `on_raymr` does.
FLAGS = {
    "triangles": ["--undirected"],
    "pagerank": ["--rounds", str(ROUNDS)],
    "distances": ["--weight", "3"],
    "clustering": ["--undirected"],
    "communities": ["--undirected", "--rounds", str(LABEL_ROUNDS)],
}


@dataclass
class Run:
    seconds: float = 0
    peak_bytes: int = 0  # the sum of PSS over the process tree, if it was watched
    own_peak_bytes: int = 0  # the first process alone
    stats: Any = None


class Warm:
    """A started tool in its own process, idle between runs."""

    def __init__(self, tool: str, job: str, **settings: Any) -> None:
        self.tool = tool
        self.process, self.log = _start(tool, _worker(tool, job, settings))

    def run(self, inputs: Sequence[Path | str], output: Path, watch: bool = False) -> Run:
        assert self.process.stdin and self.process.stdout
        with watched(self.process.pid, watch) as run:
            print(json.dumps([*map(str, inputs), str(output)]), file=self.process.stdin, flush=True)
            if not (reply := self.process.stdout.readline()):
                raise _failure(self.tool, self.log)
            run.seconds, run.stats = json.loads(reply)
        return run

    def __enter__(self) -> "Warm":
        return self

    def __exit__(self, *_: object) -> None:
        with self.log:
            self.process.communicate()


def cold(
    tool: str,
    job: str,
    inputs: Sequence[Path | str],
    output: Path,
    watch: bool = False,
    engine: str = "auto",
) -> Run:
    """The whole command: raymr's own for a built-in job, else a script that runs the job once."""
    built_in = tool == "raymr" and job in BUILT_IN
    prints = built_in and job == "triangles"
    if built_in:
        flags = [*FLAGS.get(job, ()), *(["--count"] if prints else ["-o", str(output)])]
        if job == "distances":
            flags += ["--source", first_node(str(inputs[0]))]
        command = ["raymr", job, *map(str, inputs), *flags, "--engine", engine]
    else:
        command = [
            *_worker(tool, job, {"engine": engine} if tool == "raymr" else {}),
            *map(str, inputs),
            str(output),
        ]
    start = time.perf_counter()
    process, log = _start(tool, command)
    with log, watched(process.pid, watch) as run:
        printed, _ = process.communicate()
        run.seconds = time.perf_counter() - start
        if process.returncode:
            raise _failure(tool, log)
    if prints:
        output.write_text(printed)
    return run


def _worker(tool: str, job: str, settings: dict[str, Any]) -> list[str]:
    return ["bench.worker", TOOLS[tool].module, job, json.dumps(settings)]


def _start(tool: str, command: list[str]) -> tuple["subprocess.Popen[str]", IO[bytes]]:
    log = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the process
    process = subprocess.Popen(
        [TOOLS[tool].python, "-m", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        text=True,
        cwd=Path(__file__).parents[1],
        env={name: value for name, value in os.environ.items() if name != "RAY_ADDRESS"},
    )
    return process, log


def _failure(tool: str, log: IO[bytes]) -> SystemExit:
    log.seek(0)
    return SystemExit(f"{tool} failed:\n{log.read()[-4000:].decode(errors='replace')}")


@contextmanager
def watched(pid: int, watch: bool) -> Iterator[Run]:
    run, done = Run(), threading.Event()

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(pid)
            while not done.is_set():
                start = time.thread_time()
                sizes = [_pss(process) for process in (root, *root.children(recursive=True))]
                run.peak_bytes = max(run.peak_bytes, sum(sizes))
                run.own_peak_bytes = max(run.own_peak_bytes, sizes[0])
                done.wait(max(MIN_REST_SECONDS, REST_FACTOR * (time.thread_time() - start)))

    watcher = threading.Thread(target=sample if watch else None)
    watcher.start()
    try:
        yield run
    finally:
        done.set()
        watcher.join()


def _pss(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        memory = process.memory_full_info()
        return int(getattr(memory, "pss", memory.uss))  # only Linux has PSS
    return 0
