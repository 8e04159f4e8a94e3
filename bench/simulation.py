"""The driver's CPU time for top-k on a large cluster: the real coordinator on a simulated runner.

Ray's own costs are added from what was measured on a local Ray. Exits with 1 over the limit.
"""

import argparse
import heapq
import itertools
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import raymr
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.engine.attempt import Attempt, Call, Report, execute
from raymr.engine.context import Tally
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.mapper import Mapper
from raymr.engine.settings import Settings
from raymr.engine.store import HeapStore, OnHeap
from raymr.engine.task import Feed, Made
from raymr.plan.lowering import lower
from raymr.plan.query import planned

RAY_SECONDS = {"tasks": 1.3e-3, "objects": 0.36e-3, "references": 0.018e-3}
LIMIT_SECONDS = 10
LINE_BYTES, KEY_BYTES = 9.9, 4
ACTOR_SECONDS_PER_BYTE = 5.4e-9
STAND_IN = Batch(key=Keys(np.arange(20, dtype=np.int32)))


@dataclass(eq=False)
class Fake:
    """A routed chunk that was never made."""

    node: str
    nbytes: int
    on_disk = False
    shares_memory = True


@dataclass
class SimulatedRunner:
    """Shuffled rows are only counted. Other tasks run, on a few rows in place of those."""

    nodes: dict[str, int]
    store: HeapStore = field(default_factory=HeapStore)
    name = "ray"
    can_lose_nodes = True

    def __post_init__(self) -> None:
        self.served, self.workers = self.nodes, sum(self.nodes.values())
        self.idle = {node: [0.0] * count for node, count in self.nodes.items()}
        self.clock = self.own_seconds = 0.0
        self.counts = Counter[str]()
        self._fetched: set[tuple[Fake, str]] = set()
        self._ends: list[tuple[float, int, Attempt, Report]] = []
        self._turns = itertools.count()

    def want(self, actors: int) -> None:
        pass

    def free(self) -> list[tuple[str, float]]:
        return [(node, self.clock - since) for node, own in self.idle.items() for since in own]

    def start(self, call: Call, node: str) -> Attempt:
        with self._uncounted():
            self.idle[node].pop()
            pieces = [piece for part in call.inputs if not isinstance(part, Feed) for piece in part]
            for ref in (piece.ref for piece in pieces if isinstance(piece.ref, Fake)):
                if ref.node != node and (ref, node) not in self._fetched:
                    self._fetched.add((ref, node))
                    self.counts["bytes between nodes"] += ref.nbytes
            attempt = Attempt("actor", node)
            size, made, attempt.refs = self._outputs(call, pieces, node)
            self.counts.update(tasks=1, objects=len(attempt.refs), references=len(pieces))
            end = self.clock + size * ACTOR_SECONDS_PER_BYTE
            heapq.heappush(self._ends, (end, next(self._turns), attempt, Report(made, Tally())))
            return attempt

    def wait(self, seconds: float) -> None:
        self.clock, _, attempt, attempt.outcome = heapq.heappop(self._ends)
        self.idle[attempt.node].append(self.clock)

    def _outputs(
        self, call: Call, pieces: list[Any], node: str
    ) -> tuple[int, list[Made], list[Any]]:
        steps = getattr(call.function, "steps", [(call.function, 0)])
        last, size = steps[-1][0], sum(piece.nbytes for piece in pieces)
        mapper = getattr(getattr(last, "func", None), "__self__", last)
        if not isinstance(mapper, Mapper):
            small = [
                [p._replace(start=0, stop=20) if isinstance(p.ref, Fake) else p for p in part]
                for part in call.inputs
            ]
            *chunks, report = execute(call._replace(inputs=small), self._load)
            return size, report.made, list(map(OnHeap, chunks))
        size = size or sum(split.size for split in steps[0][0].args[0])
        rows = size // KEY_BYTES if pieces else int(size / LINE_BYTES)
        offsets = np.linspace(0, rows, mapper.partitioner.count + 1).astype(np.int64)
        routes = mapper.routes(offsets, rows * KEY_BYTES)
        made = [Made(n := int(own.offsets[-1]), n * KEY_BYTES, own) for own in routes]
        return size, made, [Fake(node, own.nbytes) for own in made]

    def _load(self, refs: list[Any]) -> list[Any]:
        return [STAND_IN if isinstance(ref, Fake) else ref.load() for ref in refs]

    @contextmanager
    def _uncounted(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.own_seconds += time.process_time() - start


def simulate(keys: int, nodes: int, cpus: int) -> tuple[float, SimulatedRunner]:
    """The coordinator's own CPU time, and the runner with its counts."""
    runner = SimulatedRunner({f"node {number:04}": cpus for number in range(nodes)})
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(int(keys * LINE_BYTES))  # a sparse file, of which only the start is read
        plan, start = planned(raymr.topk(file.name).node), time.process_time()
        coordinator = ShuffleCoordinator(runner, Settings(), False, "simulation")
        coordinator.run("collect", lower(plan, coordinator).tasks)
    return time.process_time() - start - runner.own_seconds, runner


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.simulation", description=__doc__)
    parser.add_argument("--keys", type=float, default=1e10)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--cpus", type=int, default=8, help="of each node")
    options = parser.parse_args()
    simulate(10**7, 2, 1)  # loads the kernels
    total, runner = simulate(int(options.keys), options.nodes, options.cpus)
    print(f"The coordinator: {total:.1f} s")
    for what, each in RAY_SECONDS.items():
        print(f"Ray, for {runner.counts[what]:,} {what}: {runner.counts[what] * each:.1f} s")
        total += runner.counts[what] * each
    print(f"The driver in all: {total:.1f} s, where the limit is {LIMIT_SECONDS} s")
    print(f"The actors: {runner.clock:.1f} s")
    print(f"Between nodes: {runner.counts['bytes between nodes'] / 1e9:.1f} GB")
    return int(total > LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
