"""The driver's CPU time for top-k on a large cluster: the real coordinator on a simulated runner.

Ray's own costs are added from what was measured on a local Ray. Exits with 1 over the limit.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from functools import partial

import numpy as np

import raymr
from bench.simulated import OnNode, SimulatedRunner
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.engine.context import Tally
from raymr.engine.scheduling.attempt import Attempt, Call, Report
from raymr.engine.settings import Settings
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.reducer import ShardRef
from raymr.engine.task import Fused, Made
from raymr.plan.lowering import lower
from raymr.plan.query import optimise_plan

RAY_SECONDS = {"tasks": 1.3e-3, "objects": 0.36e-3, "references": 0.018e-3}
LIMIT_SECONDS = 10
LINE_BYTES = 9.9
KEY_BYTES = 4
ACTOR_SECONDS_PER_BYTE = 5.4e-9
STAND_IN = Batch(key=Keys(np.arange(20, dtype=np.int32)))


def input_bytes(call: Call) -> int:
    if call.shards:
        return sum(shard.nbytes for shard in call.shards)
    read = Mapper.of(call.function).function
    if isinstance(read, Fused):
        read, _ = read.steps[0]
    return sum(split.size for split in read.args[0])


def mapper_of(call: Call) -> Mapper | None:
    """That of a map task, or of a task that merges a node's maps."""
    function = call.function
    mapper = getattr(function.func, "__self__", None) if isinstance(function, partial) else function
    return mapper if isinstance(mapper, Mapper) else None


class CountingRunner(SimulatedRunner):
    """Shuffled rows are only counted. Other tasks run, on a few rows in place of those."""

    def __init__(self, nodes: dict[str, int]) -> None:
        super().__init__(nodes, lambda call, _: input_bytes(call) * ACTOR_SECONDS_PER_BYTE)
        self.counts = Counter[str]()
        self.simulating_seconds = 0.0

    def start(self, call: Call, node: str) -> Attempt:
        before = time.process_time()
        attempt = super().start(call, node)
        self.counts.update(tasks=1, objects=len(attempt.refs), references=len(call.shards))
        self.simulating_seconds += time.process_time() - before
        return attempt

    def perform(self, call: Call, node: str) -> tuple[Report, list[OnNode]]:
        mapper = mapper_of(call)
        if mapper is None:
            few = [list(map(_few_rows, part)) for part in call.inputs]
            return super().perform(call._replace(inputs=few), node)
        rows = int(input_bytes(call) / (KEY_BYTES if call.shards else LINE_BYTES))
        offsets = np.linspace(0, rows, mapper.partitioner.count + 1).astype(np.int64)
        made = []
        for route in mapper.routes(offsets, rows * KEY_BYTES):
            count = int(route.offsets[-1])
            sizes = np.diff(route.offsets) * KEY_BYTES
            made.append(Made(count, count * KEY_BYTES, route._replace(sizes=sizes)))
        return Report(made, Tally()), [OnNode(STAND_IN, chunk.nbytes, node) for chunk in made]


def _few_rows(piece: ShardRef) -> ShardRef:
    return piece._replace(start=0, stop=len(STAND_IN)) if piece.ref.load() is STAND_IN else piece


def simulate(keys: int, nodes: int, cpus: int) -> tuple[float, CountingRunner]:
    """The coordinator's own CPU time, and the runner with its counts."""
    runner = CountingRunner({f"node {number:04}": cpus for number in range(nodes)})
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(int(keys * LINE_BYTES))  # a sparse file, of which only the start is read
        plan = optimise_plan(raymr.topk(file.name).node)
        start = time.process_time()
        coordinator = ShuffleCoordinator(runner, Settings(), False, "simulation")
        coordinator.run("collect", lower(plan, coordinator).tasks)
    return time.process_time() - start - runner.simulating_seconds, runner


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
    print(f"Between nodes: {runner.bytes_between_nodes / 1e9:.1f} GB")
    return int(total > LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
