"""The node for a built-in job whose stages depend on its data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum

import pyarrow as pa

from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Step, Task, then
from raymr.plan.facts import Facts, Ordering, OrderNeed
from raymr.plan.node import Node, Ready, frozen


class Want(Enum):
    """What a job's tasks give."""

    LISTED = "in key order"
    ROWS = "in any order"
    COUNT = "only counted"  # labels that add up to the number of rows


@frozen
class Job(Node):
    """`build(coordinator, *inputs)` runs its stages, and reads its inputs in any order.

    A job that can do better than to sort or count its rows has a `want`, which `build` also gets.
    """

    steps: Sequence[str]
    build: Callable[..., list[Task] | Ready]
    schema: pa.Schema | None = None
    want: Want | None = None

    def __str__(self) -> str:
        return ", ".join([*self.steps, self.want.value] if self.want else self.steps)

    @property
    def title(self) -> str:
        """Only the last step, since each earlier one names a stage of its own."""
        return self.steps[-1]

    def derive(self) -> Facts:
        facts = Facts.of(None if self.want is Want.COUNT else self.schema)
        is_listed = self.want is Want.LISTED
        return replace(facts, ordering=Ordering(asked=False), steady=True) if is_listed else facts

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return OrderNeed.NONE

    def relax_order(self, need: OrderNeed) -> Node:
        listed = self.want is Want.LISTED
        return replace(self, want=Want.ROWS) if listed and need < OrderNeed.ALL else self

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        if self.want:
            built = self.build(coordinator, *self.inputs, want=self.want)
        else:
            built = self.build(coordinator, *self.inputs)
        if isinstance(built, Ready):
            facts = replace(built.facts, ordering=self.facts.ordering, steady=self.facts.steady)
            return replace(built, known=facts)
        return self.ready(built)


def fuse_step(step: Step) -> Callable[[ShuffleCoordinator, Ready], list[Task]]:
    """The `build` of a job that only passes its input's chunks through a step."""
    return lambda _, rows: then(rows.tasks, step)
