"""Turning a plan into stages, from its sources on."""

from collections import Counter

from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.task import share, unchanged
from raymr.plan.node import Node, Ready, walk

# Each fused step is a few frames deep, and Python's stack holds a thousand.
MAX_FUSED_STEPS = 50
MAX_TITLE = 48


def lower(root: Node, coordinator: ShuffleCoordinator) -> Ready:
    """Runs every stage but the last. A node with several readers is stored, and so runs once."""
    nodes = walk(root)
    readers = Counter(own for node in nodes for own in node.inputs)
    lowered: dict[Node, list[Ready]] = {}
    for node in nodes:
        step = node.over(tuple(lowered[own].pop() for own in node.inputs))
        blank = step.facts.is_blank and step.needs_columns
        ready = step.ready([]) if blank else step.lower(coordinator)
        title = node.title
        title = title if len(title) <= MAX_TITLE else f"{title[:MAX_TITLE]}…"
        for task in ready.tasks:
            task.titles += (title,) * (task.function is not unchanged)
        count = max(readers[node], 1)
        if count > 1 or any(task.steps > MAX_FUSED_STEPS for task in ready.tasks):
            stored = coordinator.store("store", ready.tasks)
            share((shard for shards in stored for shard in shards), count)
            lowered[node] = [ready.reading(coordinator, stored) for _ in range(count)]
        else:
            lowered[node] = [ready]
    return lowered[root][0]
