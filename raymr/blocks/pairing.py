"""Pairing row panels with column panels, in tasks of even work.

The inner dimension is never cut, so each pair gives final results.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from raymr.blocks.bands import own_panel, row_bands
from raymr.blocks.panels import ColumnPanel, Select, column_panel_count, column_panels, row_offsets
from raymr.columns.batch import Batch, By
from raymr.engine.chunks import concat, resized, runs
from raymr.engine.compiled import Array
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.reducer import Reducer
from raymr.engine.settings import MB
from raymr.engine.sizes import TASKS_PER_WORKER
from raymr.engine.task import Labelled, Shard, Step, Task, drop, reduce_tasks, then

# A task that writes results does this many multiplications at most, so few results wait in the
# object store; and at least this many, so that it is worth scheduling.
MAX_TASK_WORK, MIN_TASK_WORK = 4_000_000, 200_000
SEGMENTS_PER_PANEL = 64
BYTES_PER_RESULT = 16
# Each task fetches all the bands. Beyond this many multiplications a cell, tasks are too many.
MAX_BANDED_WORK = 32
BYTES_PER_COPY = 32
SAMPLE_STEP, MIN_SAMPLED_CELLS = 7, 100_000

# Bounds each left cell's work on a panel, for a kernel that need not go through the row it meets.
MostWork = Callable[[Batch], Array] | None


class Segment(NamedTuple):
    """Some whole rows of a row panel."""

    start: int
    stop: int
    work: int


class Weights(NamedTuple):
    segments: list[Segment]
    partners: list[int]  # the column panels that have any of the rows wanted


class Pairing:
    """Row panels on the left, and on the right column panels or, if `banded`, bands."""

    def __init__(
        self,
        coordinator: ShuffleCoordinator,
        left: list[Shard],
        right: list[Shard],
        banded: bool = False,
        most_work: MostWork = None,
    ) -> None:
        self.coordinator, self.left, self.right, self.banded = coordinator, left, right, banded
        weighing = then(reduce_tasks([panel] for panel in left), partial(_weigh, most_work), right)
        shards = coordinator.run("weigh rows", weighing) if right else []
        self.weights: list[Weights] = [shard.label for shard in shards]
        self.works = [segment.work for panel in self.weights for segment in panel.segments]

    def tasks(self, multiply: Step, most_results: float = math.inf) -> list[Task]:
        """Tasks in row order that call `multiply(cells, column_panels)`.

        A cell's `inner` is the panels' row that it meets. `most_results` is a bound, if there is
        a better one than a result for each multiplication.
        """
        limit = self._task_work(most_results)
        tasks: list[Task] = []
        for panel, (segments, partners) in zip(self.left, self.weights, strict=False):
            right = [self.right[number] for number in partners]
            meet = partial(own_panel, np.array([b.label for b in right])) if self.banded else _met
            for run in runs(segments if right else [], limit, lambda segment: segment.work):
                inputs = [panel.part(run[0].start, run[-1].stop)], right
                size = BYTES_PER_RESULT * sum(segment.work for segment in run)
                step = partial(_multiplied, meet, multiply)
                tasks.append(Task(f"row block {len(tasks)}", step, inputs, size))
        return tasks

    def in_order(self, tasks: list[Task], order: By) -> list[Task]:
        """For tasks whose batches hold whole rows, and an order that starts with the row."""
        if self.banded or len(self.right) == 1:
            return then(tasks, partial(map, order.sort))
        return sorted_tasks(self.coordinator, "multiply", tasks, order)

    def _task_work(self, most_results: float) -> float:
        total = sum(self.works)
        work = max(total // (TASKS_PER_WORKER * self.coordinator.workers), MIN_TASK_WORK)
        if self.banded:
            return min(work, _most_copied(self.coordinator))
        if len(self.right) > 1:  # each task fetches much, so let there be few
            return work
        return min(work, MAX_TASK_WORK * max(1, total / max(most_results, 1)))


def pair(
    coordinator: ShuffleCoordinator, left: list[Shard], right: list[Shard], select: Select = None
) -> Pairing:
    """The cheaper way to multiply two sides' row panels. `select` picks the right side's cells."""
    if column_panel_count(coordinator, right) > 1:
        pairing = Pairing(coordinator, left, row_bands(coordinator, right, select), banded=True)
        sparse = sum(pairing.works) <= MAX_BANDED_WORK * sum(panel.rows for panel in left)
        if sparse and max(pairing.works, default=0) <= _most_copied(coordinator):
            return pairing
        drop(pairing.right)
    return Pairing(coordinator, left, column_panels(coordinator, right, select))


def _most_copied(coordinator: ShuffleCoordinator) -> int:
    return coordinator.settings.memory_bytes // BYTES_PER_COPY


def sorted_tasks(
    coordinator: ShuffleCoordinator, name: str, tasks: list[Task], order: By
) -> list[Task]:
    return reduce_tasks(coordinator.sort(name, tasks, order), partial(_sorted, order))


def _sorted(order: By, chunks: Iterable[Batch]) -> Iterator[Batch]:
    return resized([order.sort(concat(chunks))], MB)


def _met(cells: Batch, panels: Reducer) -> tuple[Batch, Iterable[ColumnPanel]]:
    return cells.replace(inner=cells.col), panels


def _multiplied(meet: Step, multiply: Step, left: Reducer, right: Reducer) -> Iterable[Batch]:
    return multiply(*meet(concat(left), right))


def cuts(rows: Array, work: Array, limit: int) -> tuple[Array, Array]:
    """Cuts between rows, about `limit` work apart, and the work before each cut."""
    offsets = row_offsets(rows)
    before = np.append(0, np.cumsum(work))[offsets]
    chosen = np.append(row_offsets(before[:-1] // limit)[:-1], len(offsets) - 1)
    return offsets[chosen], before[chosen]


def _weigh(most_work: MostWork, left: Reducer, right: Reducer) -> Iterator[Labelled]:
    cells, partners = concat(left), []
    work = np.ones(len(cells), np.int64)
    step = SAMPLE_STEP if len(cells) > MIN_SAMPLED_CELLS else 1  # enough to spread the work
    sample = np.arange(0, len(cells) - step + 1, step)
    sample += np.random.default_rng(0).integers(step, size=len(sample))  # rows may have a pattern
    cols, sizes = cells.col.take(sample), np.zeros(len(sample), np.int64)
    for number, panel in enumerate(right):
        starts, ends = panel.spans(cols)
        sizes += ends - starts
        # Only a full look can rule a panel out.
        if (ends > starts).any() or np.not_equal(*panel.spans(cells.col)).any():
            partners.append(number)
    if most_work:
        sizes = np.minimum(sizes, len(right) * most_work(cells)[sample])
    work[sample] += step * sizes
    limit = min(int(work.sum()) // SEGMENTS_PER_PANEL + 1, MAX_TASK_WORK // 4)
    offsets, before = cuts(cells.row, work, max(limit, int(work.sum()) // 4096))
    spans = zip(pairwise(offsets.tolist()), np.diff(before).tolist(), strict=True)
    yield Labelled(Weights([Segment(*span, own) for span, own in spans], partners))
