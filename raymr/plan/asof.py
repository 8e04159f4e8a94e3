"""Joining each row to the other table's row that is closest in one column.

The right side is sorted by its keys and cut into blocks, which may end inside a `by` group. A left
row's partner is then in the block that covers its key, or is the first row of the next one.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial

import pyarrow as pa

from raymr.base.units import MB
from raymr.columns.sort_key import by
from raymr.engine.chunks import concat, runs
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.sizes import MAX_FAN_OUT
from raymr.engine.shuffle.sorting import external_sort
from raymr.engine.task import Partitions, Task, cut_evenly, reduce_tasks, size_of, then
from raymr.plan.columns import ColumnStep
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.join import Join
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.tables.asof import AsOf, BlockPartitioner, Strategy, Tolerance
from raymr.tables.join import LEFT, RIGHT
from raymr.tables.schemas import require_order

# Each task that uses a block prepares it anew, which shows with larger ones.
BLOCK_BYTES = 16 * MB


@frozen
class TiesInOrder(ColumnStep):
    """Stands on the right side, of whose rows with equal keys the join chooses one by position."""

    chooses_by_position = True

    def __str__(self) -> str:
        return "break ties by input order"

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        return facts

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return self, [wanted]

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.ALL

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready_inputs[0]


@frozen
class JoinAsOf(Join):
    """Its columns are those of a left join on the same keys."""

    strategy: Strategy
    tolerance: Tolerance

    def __str__(self) -> str:
        *groups, on = self.keys[LEFT]
        within = "" if self.tolerance is None else f" within {self.tolerance}"
        grouped = f" by {', '.join(groups)}" if groups else ""
        return f"as-of join on {on}{grouped}, {self.strategy}{within}"

    @cached_property
    def asof(self) -> AsOf:
        joiner = self.joiner
        key_types = dict(zip(self.keys[LEFT], joiner.key_types, strict=True))
        return AsOf(key_types, self.strategy, self.tolerance, joiner.origins, joiner.schemas[RIGHT])

    def derive(self) -> Facts:
        facts = super().derive()
        if facts.names:
            for schema in self.joiner.schemas:
                require_order(schema, by(self.keys[LEFT][-1]))
            self.asof.check()
        return facts

    def untouched_columns(self, side: int) -> Iterable[str]:
        """A row whose partner was filtered out beforehand would get another."""
        return super().untouched_columns(side) if side == LEFT else ()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        left = self.ready_inputs[LEFT].tasks
        blocks = self._sorted_blocks(coordinator)
        if len(blocks) <= 1:
            return self.ready(then(left, self.asof.join, blocks[0] if blocks else []))
        starts = concat(block[0].label for block in blocks[1:])
        ranges = coordinator.route("route by range", left, BlockPartitioner(self.asof, starts))
        piece_bytes = coordinator.sizes.task_bytes(sum(map(size_of, ranges)))
        tasks = []
        for number, shards in enumerate(ranges):
            next_row = [block[0].part(0, 1) for block in blocks[number + 1 : number + 2]]
            for piece in cut_evenly(shards, piece_bytes) if shards else []:
                inputs = [piece, blocks[number] + next_row]
                tasks.append(Task(f"range {number}", self.asof.join, inputs, size_of(piece)))
        return self.ready(tasks)

    def _sorted_blocks(self, coordinator: ShuffleCoordinator) -> Partitions:
        """The right side with one row for each key. Each shard's label is its first key."""
        order = self.asof.order
        rows = then(self.ready_inputs[RIGHT].tasks, self.asof.with_usable_keys)
        ranges = RangeShuffle(coordinator, order).of_tasks("sample the right side", rows)
        in_order = reduce_tasks(ranges, partial(external_sort, order.argsort))
        shards = coordinator.run("sort the right side", then(in_order, self.asof.one_for_each_key))
        wanted = max(BLOCK_BYTES, size_of(shards) // MAX_FAN_OUT)
        limit = min(wanted, coordinator.sizes.partition_limit)
        return list(runs(shards, limit, lambda shard: shard.nbytes))
