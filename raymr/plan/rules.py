"""The rules that improve a plan. Each is one pass, and none changes the rows."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from raymr.plan.columns import Pick
from raymr.plan.facts import OrderNeed
from raymr.plan.job import Job, Want
from raymr.plan.node import Names, Node, rewritten, walk
from raymr.plan.pins import pin_positions
from raymr.plan.rows import Count, Limit
from raymr.plan.sort import Sort, SortRecords
from raymr.plan.sources import TableScan

Inputs = tuple[Node, ...]


def readers(root: Node) -> Counter[Node]:
    return Counter(own for node in walk(root) for own in node.inputs)


def share_equal_nodes(root: Node, need: OrderNeed) -> Node:
    """The same step on the same inputs is computed once."""
    seen: defaultdict[Any, list[Node]] = defaultdict(list)

    def shared(node: Node, inputs: Inputs) -> Node:
        alike = seen[type(node), inputs] if inputs else []
        if (twin := next((own for own in alike if own.arguments == node.arguments), None)) is None:
            alike.append(twin := node.over(inputs))
        return twin

    return rewritten(root, shared)


def limit_sorts(root: Node, need: OrderNeed) -> Node:
    """A sort of which only the first rows are read keeps only those, in every task."""
    counts = readers(root)

    def limited(node: Node, inputs: Inputs) -> Node:
        if isinstance(node, Limit) and counts[node.input] == 1:
            (sort,) = inputs
            if isinstance(sort, Sort | SortRecords):
                limit = node.count if sort.limit is None else min(sort.limit, node.count)
                return replace(sort, limit=limit)
        return node.over(inputs)

    return rewritten(root, limited)


def drop_sorts(root: Node, need: OrderNeed) -> Node:
    """Nothing is sorted whose order no reader would miss, or which is in that order already."""
    needs, cheaper = defaultdict(lambda: OrderNeed.NONE, {root: need}), {}
    for node in reversed(walk(root)):
        cheaper[node] = new = node.unordered(needs[node])
        for own in node.inputs:
            needs[own] = max(
                needs[own], needs[node] if new is own else node.order_needed(needs[node])
            )

    def dropped(node: Node, inputs: Inputs) -> Node:
        new = inputs[0] if cheaper[node] in node.inputs else cheaper[node].over(inputs)
        if isinstance(new, Sort) and new.is_needless:
            return new.input if new.limit is None else Limit(new.inputs, new.limit)
        return new

    return rewritten(root, dropped)


def count_without_rows(root: Node, need: OrderNeed) -> Node:
    """A built-in job that can count its rows does not build them."""
    if isinstance(root, Count) and isinstance(job := root.input, Job) and job.want:
        return replace(job, want=Want.COUNT)
    return root


def push_filters(root: Node, need: OrderNeed) -> Node:
    """A scan skips the folders and row groups that all readers filter out. The filters stay."""
    wanted: dict[Node, list[Any]] = {root: []}
    for node in reversed(walk(root)):
        conditions = wanted[node] + (
            [] if isinstance(node, TableScan) else getattr(node, "conditions", [])
        )
        for side, own in enumerate(node.inputs):
            passed = [condition for condition in conditions if node.passes(side, condition)]
            wanted[own] = [c for c in wanted[own] if c in passed] if own in wanted else passed

    def pushed(node: Node, inputs: Inputs) -> Node:
        if isinstance(node, TableScan) and wanted[node]:
            return replace(node, conditions=tuple(wanted[node]))
        return node.over(inputs)

    return rewritten(root, pushed)


def prune_columns(root: Node, need: OrderNeed) -> Node:
    """Only the columns that a later step needs are read, computed and shuffled."""
    wanted: defaultdict[Node, Names] = defaultdict(frozenset, {root: frozenset(root.facts.names)})
    narrowed: dict[Node, tuple[Node, list[Names]]] = {}
    for node in reversed(walk(root)):
        narrowed[node] = _narrowed(node, wanted[node])
        for own, names in zip(node.inputs, narrowed[node][1], strict=True):
            wanted[own] |= names

    def pruned(node: Node, inputs: Inputs) -> Node:
        new, needs = narrowed[node]
        picked = tuple(map(_picked, node.inputs, inputs, needs))
        return picked[0] if new in node.inputs else new.over(picked)

    return _picked(root, rewritten(root, pruned), wanted[root])


def _narrowed(node: Node, wanted: Names) -> tuple[Node, list[Names]]:
    """`Node.narrowed`, for a node that may give no table, with a column at least of each input."""
    if node.facts.names or isinstance(node, Count):
        new, needs = node.narrowed(wanted)
    else:
        new, needs = node, [own.facts.names for own in node.inputs]
    pairs = zip(node.inputs, needs, strict=True)
    return new, [frozenset(names) or _cheapest(own) for own, names in pairs]


def _cheapest(node: Node) -> Names:
    """Rows need one column, even to be counted. One that a step reads anyway costs nothing."""
    if not (schema := node.facts.schema):
        return frozenset()
    read = getattr(getattr(node, "formula", None), "reads", ())
    best = min(schema, key=lambda own: (own.name not in read, not pa.types.is_primitive(own.type)))
    return frozenset([best.name])


def _picked(old: Node, new: Node, wanted: Names) -> Node:
    """`new` with just the wanted columns, in the order that `old` had them."""
    names = [name for name in old.facts.names if name in wanted]
    return new if names in ([], new.facts.names) else Pick((new,), tuple(names))


RULES: tuple[Callable[[Node, OrderNeed], Node], ...] = (
    share_equal_nodes,
    pin_positions,
    limit_sorts,
    drop_sorts,
    count_without_rows,
    push_filters,
    prune_columns,
)
