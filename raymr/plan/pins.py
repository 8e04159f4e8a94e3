"""Keeping what a step chooses by position the same, whichever result uses it.

The order after a shuffle follows from sizes, and those follow from much else in a plan: the columns
that are read, the steps that are shared, the engine. So the rows from which such a step chooses are
planned and computed as if the plan ended there.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.plan.columns import Pick
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.node import Node, Ready, frozen, rewrite_plan, walk
from raymr.plan.rows import Limit
from raymr.plan.sort import Sort, SortRecords


@frozen
class Pin(Node):
    """No rule reaches through it, and the nodes of its `region` have no reader outside."""

    def __str__(self) -> str:
        return "pin these rows' order"

    def derive(self) -> Facts:
        return replace(self.input.facts, steady=True)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready_inputs[0]


def region(top: Node) -> list[Node]:
    """This node and those below it, down to the next pins, which are included."""
    return walk(top, _inputs_unless_pin)


def _inputs_unless_pin(node: Node) -> Sequence[Node]:
    return () if isinstance(node, Pin) else node.inputs


def pin_positions(root: Node, need: OrderNeed) -> Node:
    """A step that chooses by position gets its rows in an order that no later step can change."""
    pinned = _with_pins(
        rewrite_plan(root, lambda node, inputs: node.as_first_planned().over(inputs))
    )
    if not any(isinstance(node, Pin) for node in walk(pinned)):
        return root
    root = _with_pins_on_kept_rows(pinned)
    isolated: dict[Node, Node] = {}
    for node in walk(root):
        if isinstance(node, Pin):
            isolated[node] = Pin((_copy_of_region(node.input, isolated),))
    return _copy_of_region(root, isolated)


def _with_pins(root: Node) -> Node:
    @cache
    def pin(rows: Node, names: tuple[str, ...]) -> Pin:
        return Pin((rows if list(names) == rows.facts.names else Pick((rows,), names),))

    def pin_input(node: Node, inputs: tuple[Node, ...]) -> Node:
        node = node.over(inputs)
        if not node.chooses_by_position or node.input.facts.steady:
            return node
        rows = node.input
        if isinstance(node, Limit) and isinstance(rows, Sort | SortRecords):
            # The limit becomes part of the sort first, since no rule could do that through a pin.
            return pin_input(replace(rows, limit=node.count), rows.inputs)
        pinned = node.over((pin(rows, _columns_read(node)),))
        # A column that the step only overwrites is not pinned, and so would move to the end.
        names = node.facts.names
        return pinned if pinned.facts.names == names else Pick((pinned,), tuple(names))

    return rewrite_plan(root, pin_input)


def _columns_read(node: Node) -> tuple[str, ...]:
    """The input columns that the node needs when all its output columns are wanted."""
    names = node.input.facts.names
    if not node.facts.names:
        return tuple(names)
    _, (needed,) = node.narrow_to(frozenset(node.facts.names))
    return tuple(filter(set(needed).__contains__, names)) or tuple(names)


def _with_pins_on_kept_rows(root: Node) -> Node:
    """A cache or a checkpoint is filled once, so a region cannot have a copy of its own."""
    below_pins: set[Node] = set()
    for node in reversed(walk(root)):
        if isinstance(node, Pin) or node in below_pins:
            below_pins.update(node.inputs)

    def pin_if_kept(node: Node, inputs: tuple[Node, ...]) -> Node:
        new = node.over(inputs)
        return Pin((new,)) if node.outlives_run and node in below_pins else new

    return rewrite_plan(root, pin_if_kept)


def _copy_of_region(top: Node, isolated: dict[Node, Node]) -> Node:
    """A node that the region also reads through a pin is read from that pin, and not copied."""
    pins = {pin.input: isolated[pin] for pin in region(top) if isinstance(pin, Pin)}

    def inputs_to_copy(node: Node) -> Sequence[Node]:
        return () if node in pins else _inputs_unless_pin(node)

    copies: dict[Node, Node] = {}
    for node in walk(top, inputs_to_copy):
        copies[node] = (
            isolated.get(node)
            or pins.get(node)
            or replace(node, inputs=tuple(map(copies.__getitem__, node.inputs)))
        )
    return copies[top]
