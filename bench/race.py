"""One workload's race: alternating runs from input file to written result, answers compared."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bench.contenders import LOOP, TOOLS
from bench.files import digest, scratch, size_of
from bench.processes import Run, Warm, cold
from bench.workloads import Suite, Workload

ONE_WORKER, UNTRANSLATED = "raymr-one-worker", "raymr-untranslated"
# raymr also races itself, with other settings. These are their titles.
VARIANTS = {ONE_WORKER: "raymr, one worker", UNTRANSLATED: "raymr, translate=False"}
WARM_UP_SHARE = 0.005

Runner = Callable[[Sequence[Path | str], Path, bool], Run]


@dataclass
class Race:
    workload: Workload
    data: Path
    scale: float
    repeats: int
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    answers: dict[float, tuple[int, ...]] = field(default_factory=dict)  # raymr's, by input share

    def run(self, peers: list[str], with_cold: bool, one_worker: bool) -> dict[str, Any]:
        job = self.workload.job
        cold_tools = ["raymr", *{*peers} & {self.workload.peers[0]}] if with_cold else []
        with ExitStack() as stack:
            warm = {tool: stack.enter_context(Warm(tool, job)) for tool in ["raymr", *peers]}
            if one_worker:
                warm[ONE_WORKER] = stack.enter_context(Warm("raymr", job, workers=1))
            if LOOP in peers:
                warm[UNTRANSLATED] = stack.enter_context(Warm("raymr", job, translate=False))
            self.run_warm(warm, watched={"raymr", *peers} - {*cold_tools})
        self._alternate("cold", {t: partial(cold, t, job) for t in cold_tools}, {*cold_tools})
        return self.result()

    def run_warm(self, warm: dict[str, Warm], watched: set[str]) -> None:
        for name, contender in warm.items():
            if name != "raymr":
                self._once(contender.run, WARM_UP_SHARE)
        # This also caches the kernels that only a large input needs, and the input itself.
        for share in {_share(name) for name in warm}:
            self.answers[share] = self._once(warm["raymr"].run, share, check=True)[1]
        self._alternate("warm", {name: contender.run for name, contender in warm.items()}, watched)

    def result(self) -> dict[str, Any]:
        size = sum(map(size_of, self.workload.inputs(self.data, self.scale)))
        return {"scale": self.scale, "input_bytes": size, "contenders": self.entries}

    def _alternate(self, phase: str, runners: dict[str, Runner], watched: set[str]) -> None:
        """Memory is watched in the first round only, so the median hides what watching costs."""
        for repeat in range(self.repeats):
            last = repeat == self.repeats - 1
            for name, runner in runners.items():
                share, watch = _share(name), repeat == 0 and name in watched
                run, answer = self._once(runner, share, watch, check=last)
                print(f"  {name}, {phase}: {run.seconds:.2f} s", file=sys.stderr)
                entry = self.entries.setdefault(name, {"equal": True})
                entry.setdefault(phase, []).append(run.seconds / share)
                if watch:
                    entry["peak_bytes"] = run.peak_bytes
                if run.stats:
                    entry["stats"] = run.stats
                if last:
                    entry["equal"] &= answer == self.answers[share]

    def _once(
        self, runner: Runner, share: float, watch: bool = False, check: bool = False
    ) -> tuple[Run, tuple[int, ...]]:
        inputs = self.workload.inputs(self.data, self.scale * share)
        arguments = [self.workload.query, *inputs] if self.workload.query else inputs
        with scratch(self.data) as folder:
            output = folder / self.workload.result
            return runner(arguments, output, watch), digest(output) if check else ()


def race_suite(
    suite: Suite, peers: list[str], data: Path, scale: float, repeats: int
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each workload's name and result. Each tool starts only once."""
    job = suite.first.job
    with ExitStack() as stack:
        warm = {tool: stack.enter_context(Warm(tool, job)) for tool in ["raymr", *peers]}
        for name, workload in suite.workloads.items():
            print(f"{name}, with inputs in {data}", file=sys.stderr)
            race = Race(workload, data, scale, repeats)
            race.run_warm(warm, watched=set())
            yield name, race.result()


def _share(name: str) -> float:
    return 1 if name in VARIANTS else TOOLS[name].share
