"""Every pair of two tables' rows."""

from functools import partial
from itertools import chain

from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, cut_evenly, rows_of, size_of, then
from raymr.plan.join import Join
from raymr.plan.node import Ready, frozen
from raymr.tables.cross_join import all_pairs
from raymr.tables.join import LEFT, RIGHT

# With no more partners than this for a row, the other side's tasks are still of a good size.
FEW_ROWS = 8


@frozen
class CrossJoin(Join):
    """A join without keys. Its tasks are cut by the size of the result, not that of the sides."""

    def __str__(self) -> str:
        return "cross join"

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        sides = [side.tasks for side in self.ready_inputs]
        held_side = min((RIGHT, LEFT), key=lambda side: sum(task.size for task in sides[side]))
        step = partial(all_pairs, self.joiner.origins, held_side)
        held = list(chain(*coordinator.store("keep the small side", sides[held_side])))
        if not rows_of(held):
            return self.ready([])
        blocks = cut_evenly(held, coordinator.sizes.partition_limit)
        if len(blocks) == 1 and rows_of(held) <= FEW_ROWS:
            return self.ready(then(sides[1 - held_side], step, held))
        streamed = list(chain(*coordinator.store("keep the large side", sides[1 - held_side])))
        if not rows_of(streamed):
            return self.ready([])
        total = size_of(held) * rows_of(streamed) + size_of(streamed) * rows_of(held)
        task_count = max(1, total / coordinator.sizes.task_bytes(total))
        pieces = cut_evenly(streamed, max(1, size_of(streamed) * len(blocks) / task_count))
        pairs = [(piece, block) for piece in pieces for block in blocks]
        size = total // len(pairs)
        return self.ready([Task(f"pairs {n}", step, pair, size) for n, pair in enumerate(pairs)])
