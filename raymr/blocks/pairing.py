"""Pairing row panels with column panels, in tasks of even work.

The inner dimension is never cut, so each pair gives final results.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from raymr.blocks.panels import ColumnPanel, row_offsets
from raymr.columns.batch import Batch, By
from raymr.engine.chunks import concat, resized, runs
from raymr.engine.compiled import Array
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.reducer import Reducer
from raymr.engine.settings import MB
from raymr.engine.sizes import TASKS_PER_WORKER
from raymr.engine.task import Labelled, Shard, Step, Task, reduce_tasks, then

# A task that writes results does this many multiplications at most, so few results wait in the
# object store; and at least this many, so that it is worth scheduling.
MAX_TASK_WORK, MIN_TASK_WORK = 4_000_000, 200_000
SEGMENTS_PER_PANEL = 64
BYTES_PER_RESULT = 16
SAMPLE_STEP, MIN_SAMPLED_CELLS = 7, 100_000


class Segment(NamedTuple):
    """Some whole rows of a row panel."""

    start: int
    stop: int
    work: int


class Weights(NamedTuple):
    segments: list[Segment]
    partners: list[int]  # the column panels that have any of the rows wanted


@dataclass(frozen=True)
class Pairing:
    coordinator: ShuffleCoordinator
    left: list[Shard]
    right: list[Shard]

    def tasks(self, multiply: Step, most_results: float = math.inf) -> list[Task]:
        """Tasks in row order that call `multiply(cells, column_panels)`.

        `most_results` is a bound, if there is a better one than a result for each multiplication.
        """
        if not self.right:
            return []
        weighing = then(reduce_tasks([panel] for panel in self.left), _weigh, self.right)
        weights: list[Weights] = [s.label for s in self.coordinator.run("weigh rows", weighing)]
        total = sum(segment.work for panel in weights for segment in panel.segments)
        work: float = max(total // (TASKS_PER_WORKER * self.coordinator.workers), MIN_TASK_WORK)
        if len(self.right) == 1:  # or else each task fetches much, so let there be few
            work = min(work, MAX_TASK_WORK * max(1, total / max(most_results, 1)))
        tasks: list[Task] = []
        for panel, (segments, partners) in zip(self.left, weights, strict=True):
            for run in runs(segments if partners else [], work, lambda segment: segment.work):
                inputs = [panel.part(run[0].start, run[-1].stop)], [self.right[n] for n in partners]
                size = BYTES_PER_RESULT * sum(segment.work for segment in run)
                tasks.append(
                    Task(f"row block {len(tasks)}", partial(_whole, multiply), inputs, size)
                )
        return tasks

    def in_order(self, tasks: list[Task], order: By) -> list[Task]:
        """For tasks whose batches hold whole rows, and an order that starts with the row."""
        if len(self.right) == 1:
            return then(tasks, partial(map, order.sort))
        return sorted_tasks(self.coordinator, "multiply", tasks, order)


def sorted_tasks(
    coordinator: ShuffleCoordinator, name: str, tasks: list[Task], order: By
) -> list[Task]:
    return reduce_tasks(coordinator.sort(name, tasks, order), partial(_sorted, order))


def _sorted(order: By, chunks: Iterable[Batch]) -> Iterator[Batch]:
    return resized([order.sort(concat(chunks))], MB)


def _whole(multiply: Step, left: Iterable[Batch], right: Iterable[ColumnPanel]) -> Iterable[Batch]:
    return multiply(concat(left), right)


def cuts(rows: Array, work: Array, limit: int) -> tuple[Array, Array]:
    """Cuts between rows, about `limit` work apart, and the work before each cut."""
    offsets = row_offsets(rows)
    before = np.append(0, np.cumsum(work))[offsets]
    chosen = np.append(row_offsets(before[:-1] // limit)[:-1], len(offsets) - 1)
    return offsets[chosen], before[chosen]


def _weigh(left: Reducer, right: Reducer) -> Iterator[Labelled]:
    cells, partners = concat(left), []
    work = np.ones(len(cells), np.int64)
    step = SAMPLE_STEP if len(cells) > MIN_SAMPLED_CELLS else 1  # enough to spread the work
    for number, panel in enumerate(right):
        starts, ends = panel.spans(cells.col[::step])
        work[::step] += step * (ends - starts)
        # Only a full look can rule a panel out.
        if (ends > starts).any() or np.not_equal(*panel.spans(cells.col)).any():
            partners.append(number)
    limit = min(int(work.sum()) // SEGMENTS_PER_PANEL + 1, MAX_TASK_WORK // 4)
    offsets, before = cuts(cells.row, work, max(limit, int(work.sum()) // 4096))
    spans = zip(pairwise(offsets.tolist()), np.diff(before).tolist(), strict=True)
    yield Labelled(Weights([Segment(*span, own) for span, own in spans], partners))
