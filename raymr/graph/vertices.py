"""Rounds over vertex values.

The nodes' numbers are cut into ranges, and a round runs one task for each range. A value, such as
a rank or a block of edges, is a list of shards for each range. So an actor holds one range of it,
and reads the others a page at a time. A value that more than one round reads has to be held.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise, starmap
from typing import NamedTuple

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import search_numbers
from raymr.engine.chunks import concat, runs
from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.task import Labelled, Shard, Step, Task, reduce_tasks, size_of
from raymr.kernels.compiled import Array
from raymr.sparse.block import Block
from raymr.sparse.panels import first_row

# A range has room for several arrays of numbers, beside its edges.
BYTES_PER_NODE = 64
# Each task of a round is given every page, so more than this many small ones are joined first.
MAX_LOOSE_PAGES = 16


class Output(NamedTuple):
    """Labels one of a task's outputs with its name, and with a number to add up over the tasks."""

    name: str
    amount: float = 0


def output(name: str, chunk: object = None, amount: float = 0) -> Labelled:
    return Labelled(Output(name, amount), chunk)


@dataclass(frozen=True)
class Round:
    """What each range's task made."""

    made: Partitions

    def __getitem__(self, name: str) -> Partitions:
        return [
            [shard for shard in shards if shard.label.name == name and shard.rows]
            for shards in self.made
        ]

    def total(self, name: str) -> float:
        labels = (shard.label for shard in chain(*self.made))
        return math.fsum(label.amount for label in labels if label.name == name)


@dataclass(frozen=True)
class Vertices:
    """As a partitioner, it sends each row of a batch to the range that holds its `row`."""

    starts: Array
    nodes: int

    @classmethod
    def of(cls, nodes: int, most: int, starts: Iterable[int] = ()) -> "Vertices":
        """Ranges of at most so many nodes, which are also cut at `starts`."""
        return cls(np.union1d(np.arange(0, nodes, max(1, most)), [0, *starts]), nodes)

    @property
    def count(self) -> int:
        return len(self.starts)

    @property
    def ranges(self) -> list[range]:
        return list(starmap(range, pairwise([*self.starts.tolist(), self.nodes])))

    def __call__(self, chunk: Batch) -> Array:
        return search_numbers(self.starts[1:], chunk.numbers("row"))

    def tasks(
        self, step: Step, *values: Partitions, shared: Sequence[Shard] | None = None
    ) -> list[Task]:
        """Each calls `step` with its range, its part of each value, and any `shared` shards."""
        tasks = []
        for nodes, *inputs in zip(self.ranges, *values, strict=True):
            if shared is not None:
                inputs.append(shared)
            size = size_of(chain(*inputs))
            tasks.append(Task(f"nodes from {nodes.start}", partial(step, nodes), inputs, size))
        return tasks


def run_round(coordinator: ShuffleCoordinator, name: str, tasks: list[Task]) -> Round:
    return Round(list(coordinator.stream(name, tasks, len(tasks))))


def as_pages(coordinator: ShuffleCoordinator, value: Partitions) -> list[Shard]:
    """A value of arrays end to end, for every task to read. The pages take its place."""
    pages = list(chain(*value))
    groups = list(runs(pages, coordinator.sizes.partition_limit, lambda page: page.nbytes))
    if len(pages) <= max(MAX_LOOSE_PAGES, 2 * len(groups)):
        return pages
    return coordinator.run("join pages", reduce_tasks(groups, lambda chunks: [concat(chunks)]))


def gather_edges(
    coordinator: ShuffleCoordinator, blocks: list[Shard], nodes: int, step: Step, tasks: int = 1
) -> tuple[Vertices, Round]:
    """Ranges that share out a graph's row blocks, at least `tasks` if there are that many.

    In a first round, `step(nodes, blocks)` lays out each range's rows as the job needs them.
    """
    total = size_of(blocks)
    count = max(math.ceil(total / coordinator.sizes.partition_limit), min(tasks, len(blocks)), 1)
    weights = np.array([block.nbytes for block in blocks])
    shares = (np.cumsum(weights) - weights / 2) * count // max(total, 1)
    firsts = np.flatnonzero(np.diff(shares, prepend=-1))
    most = coordinator.settings.memory_bytes // BYTES_PER_NODE
    vertices = Vertices.of(nodes, most, [first_row(blocks[n]) for n in firsts[1:]])
    starts = np.array(list(map(first_row, blocks)))
    spans = (np.searchsorted(starts, [rows.start + 1, rows.stop]) for rows in vertices.ranges)
    overlapping = [blocks[max(0, after_first - 1) : stop] for after_first, stop in spans]
    laying_out = vertices.tasks(partial(_lay_out_range, step), overlapping)
    return vertices, run_round(coordinator, "gather edges", laying_out)


def _lay_out_range(step: Step, nodes: range, blocks: Iterable[Block]) -> Iterable[Labelled]:
    return step(nodes, filter(len, (block.between(nodes.start, nodes.stop) for block in blocks)))
