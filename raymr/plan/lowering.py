"""Turning a plan into stages, from its sources on."""

from itertools import chain

from raymr.engine.scheduling.lifetimes import expect_steps
from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.shuffle.sizes import Sizes
from raymr.engine.task import unchanged
from raymr.plan.node import Node, Ready, count_readers, walk
from raymr.plan.pins import Pin, region

# Each fused step is a few frames deep, and Python's stack holds a thousand.
MAX_FUSED_STEPS = 50
MAX_TITLE = 48


def lower(root: Node, coordinator: ShuffleCoordinator) -> Ready:
    """Runs every stage but the last. A node with several readers is stored, and so runs once."""
    nodes = walk(root)
    readers = count_readers(root)
    pinned_sizes = _pinned_sizes(nodes, coordinator)
    # Storing changes the sizes that a reader sees. A pin that a pinned region reads is therefore
    # always stored, whether or not the rest of the plan reads it too.
    read_by_pinned = {source for node in pinned_sizes for source in node.inputs}
    lowered: dict[Node, Ready] = {}
    stored: dict[Node, Partitions] = {}

    def take_rows(node: Node) -> Ready:
        if node in stored:
            return lowered[node].read_from(coordinator, stored[node])
        return lowered.pop(node)

    for node in nodes:
        with coordinator.sized_by(pinned_sizes.get(node, coordinator.sizes)):
            lowered[node] = lower_step(node, tuple(map(take_rows, node.inputs)), coordinator)
        tasks = lowered[node].tasks
        is_deep = any(task.steps > MAX_FUSED_STEPS for task in tasks)
        if readers[node] > 1 or is_deep or (isinstance(node, Pin) and node in read_by_pinned):
            stored[node] = coordinator.store("store", tasks)
            expect_steps(chain.from_iterable(stored[node]), max(readers[node], 1))
    return take_rows(root)


def lower_step(node: Node, inputs: tuple[Ready, ...], coordinator: ShuffleCoordinator) -> Ready:
    # This copy of the node has `Ready` inputs, from which its `lower` gets `tasks_in`.
    step = node.over(inputs)
    is_idle = step.facts.is_blank and step.needs_columns
    ready = step.ready([]) if is_idle else step.lower(coordinator)
    if not isinstance(node, Pin):
        title = node.title
        if len(title) > MAX_TITLE:
            title = f"{title[:MAX_TITLE]}…"
        for task in ready.tasks:
            if task.function is not unchanged:
                task.titles += (title,)
    return ready


def _pinned_sizes(nodes: list[Node], coordinator: ShuffleCoordinator) -> dict[Node, Sizes]:
    """For each pin and the nodes of its region, sizes that follow from that region alone."""
    found: dict[Node, Sizes] = {}
    for pin in nodes:
        if isinstance(pin, Pin):
            members = [node for node in region(pin.input) if not isinstance(node, Pin)]
            user_code = any(node.usage.user_code for node in members)
            found |= dict.fromkeys([*members, pin], Sizes.pinned(coordinator.settings, user_code))
    return found
