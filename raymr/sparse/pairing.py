"""Pairing row blocks with column panels, in tasks of even work.

The inner dimension is never cut, so each pair gives final results.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from raymr.columns.batch import Batch
from raymr.columns.sort_key import SortKey
from raymr.engine.chunks import concat, runs
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.shuffle.sizes import TASKS_PER_WORKER
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Shard, Step, Task, then
from raymr.sparse.weights import Weights

# A task that writes results does no more multiplications, so few results wait in the object store.
MAX_TASK_WORK = 4_000_000
# A task with fewer multiplications is not worth scheduling.
MIN_TASK_WORK = 200_000
BYTES_PER_RESULT = 16


@dataclass(frozen=True)
class Pairing:
    """`left` holds row blocks and `right` panels. There are `weights` for each block."""

    coordinator: ShuffleCoordinator
    left: list[Shard]
    right: list[Shard]
    weights: list[Weights]

    def tasks(self, multiply: Step, most_results: float = math.inf) -> list[Task]:
        """Tasks in row order that call `multiply(cells, column_panels)`.

        A cell's `inner` is the panels' row that it meets. `most_results` is a bound, if there is
        a better one than a result for each multiplication.
        """
        total = sum(self.segment_works)
        share = max(total // (TASKS_PER_WORKER * self.coordinator.workers), MIN_TASK_WORK)
        limit = min(share, self.most_work(max(1, total / max(most_results, 1))))
        tasks: list[Task] = []
        for block, (segments, partners) in zip(self.left, self.weights, strict=True):
            right = [self.right[number] for number in partners]
            if not right:
                continue
            for run in runs(segments, limit, lambda segment: segment.work):
                inputs = [block.part(run[0].start, run[-1].stop)], right
                size = BYTES_PER_RESULT * sum(segment.work for segment in run)
                step = self.step(multiply, right)
                tasks.append(Task(f"row block {len(tasks)}", step, inputs, size))
        return tasks

    def in_order(self, tasks: list[Task], order: SortKey) -> list[Task]:
        """Sort the tasks' results. The order must start with the row, and no batch may cut one."""
        if self.gives_whole_rows:
            return then(tasks, partial(map, order.sort))
        return sorted_tasks(self.coordinator, "multiply", tasks, order)

    @property
    def segment_works(self) -> list[int]:
        return [segment.work for block in self.weights for segment in block.segments]

    @property
    def gives_whole_rows(self) -> bool:
        return len(self.right) == 1

    def most_work(self, work_per_result: float) -> float:
        """The limit for one task. There is none with several panels, as each task fetches them."""
        return MAX_TASK_WORK * work_per_result if len(self.right) == 1 else math.inf

    def step(self, multiply: Step, right: list[Shard]) -> Step:
        return partial(_multiply_by_panels, multiply)


def _multiply_by_panels(multiply: Step, left: Fetched, panels: Fetched) -> Iterable[Batch]:
    cells = concat(left).to_batch()
    return multiply(cells.replace(inner=cells.numbers("col")), panels)
