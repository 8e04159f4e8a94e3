"""The rules that improve a plan. Each is one pass, and none changes the rows."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from raymr.io.tables.parquet import Bounded
from raymr.plan.columns import Drop, Pick
from raymr.plan.facts import OrderNeed
from raymr.plan.functions import Keep, Reduce, ReduceRows, Steps, Strings
from raymr.plan.job import Job, Want
from raymr.plan.node import Names, Node, count_readers, rewrite_plan, walk
from raymr.plan.pins import pin_positions
from raymr.plan.rows import Count, Limit
from raymr.plan.sort import Sort, SortRecords
from raymr.plan.sources import TableScan
from raymr.plan.translation import translate_functions
from raymr.records.loop import MAX_STEPS, Verb

Inputs = tuple[Node, ...]


def share_equal_nodes(root: Node, need: OrderNeed) -> Node:
    """The same step on the same inputs is computed once."""
    seen: defaultdict[tuple[type[Node], Inputs], list[Node]] = defaultdict(list)

    def share(node: Node, inputs: Inputs) -> Node:
        alike = seen[type(node), inputs] if inputs else []
        for twin in alike:
            if twin.arguments == node.arguments:
                return twin
        new = node.over(inputs)
        alike.append(new)
        return new

    return rewrite_plan(root, share)


def limit_before_drops(root: Node, need: OrderNeed) -> Node:
    """A sort by an expression drops its key afterwards, which would part it from a limit."""

    def swap(node: Node, inputs: Inputs) -> Node:
        if isinstance(node, Limit):
            (rows,) = inputs
            if isinstance(rows, Drop) and isinstance(rows.input, Sort):
                return rows.over((node.over(rows.inputs),))
        return node.over(inputs)

    return rewrite_plan(root, swap)


def limit_sorts(root: Node, need: OrderNeed) -> Node:
    """A sort of which only the first rows are read keeps only those, in every task."""
    counts = count_readers(root)

    def limit_sort(node: Node, inputs: Inputs) -> Node:
        if isinstance(node, Limit) and counts[node.input] == 1:
            (sort,) = inputs
            if isinstance(sort, Sort | SortRecords):
                limit = node.count if sort.limit is None else min(sort.limit, node.count)
                return replace(sort, limit=limit)
        return node.over(inputs)

    return rewrite_plan(root, limit_sort)


def drop_sorts(root: Node, need: OrderNeed) -> Node:
    """Nothing is sorted whose order no reader would miss, or which is in that order already."""
    needs = defaultdict(lambda: OrderNeed.NONE, {root: need})
    cheaper: dict[Node, Node] = {}
    for node in reversed(walk(root)):
        cheaper[node] = node.relax_order(needs[node])
        for source in node.inputs:
            is_dropped = cheaper[node] is source
            passed_on = needs[node] if is_dropped else node.order_needed(needs[node])
            needs[source] = max(needs[source], passed_on)

    def drop_sort(node: Node, inputs: Inputs) -> Node:
        new = inputs[0] if cheaper[node] in node.inputs else cheaper[node].over(inputs)
        if isinstance(new, Sort) and new.is_needless:
            return new.input if new.limit is None else Limit(new.inputs, new.limit)
        return new

    return rewrite_plan(root, drop_sort)


def count_without_rows(root: Node, need: OrderNeed) -> Node:
    """A built-in job that can count its rows does not build them."""
    if isinstance(root, Count) and isinstance(root.input, Job) and root.input.want:
        return replace(root.input, want=Want.COUNT)
    return root


def push_filters(root: Node, need: OrderNeed) -> Node:
    """A scan skips the folders and row groups that all readers filter out. The filters stay."""
    wanted: dict[Node, list[Bounded]] = {root: []}
    for node in reversed(walk(root)):
        conditions = [*wanted[node], *node.filter_conditions]
        for side, source in enumerate(node.inputs):
            passed = [condition for condition in conditions if node.passes(side, condition)]
            if source in wanted:  # only what all its readers filter out may be skipped
                passed = [condition for condition in wanted[source] if condition in passed]
            wanted[source] = passed

    def push(node: Node, inputs: Inputs) -> Node:
        if isinstance(node, TableScan) and wanted[node]:
            return replace(node, conditions=tuple(wanted[node]))
        return node.over(inputs)

    return rewrite_plan(root, push)


def prune_columns(root: Node, need: OrderNeed) -> Node:
    """Only the columns that a later step needs are read, computed and shuffled."""
    wanted: defaultdict[Node, Names] = defaultdict(frozenset, {root: frozenset(root.facts.names)})
    narrowed: dict[Node, tuple[Node, list[Names]]] = {}
    for node in reversed(walk(root)):
        narrowed[node] = _narrow_node(node, wanted[node])
        for source, names in zip(node.inputs, narrowed[node][1], strict=True):
            wanted[source] |= names

    def prune(node: Node, inputs: Inputs) -> Node:
        new, needs = narrowed[node]
        picked = tuple(map(_pick_wanted, node.inputs, inputs, needs))
        return picked[0] if new in node.inputs else new.over(picked)

    return _pick_wanted(root, rewrite_plan(root, prune), wanted[root])


def _narrow_node(node: Node, wanted: Names) -> tuple[Node, list[Names]]:
    """Like `Node.narrow_to`, but for any node, and it keeps at least one column of each input."""
    if node.facts.names or isinstance(node, Count):
        new, needs = node.narrow_to(wanted)
    else:
        new, needs = node, [source.facts.names for source in node.inputs]
    pairs = zip(node.inputs, needs, strict=True)
    return new, [frozenset(names) or _cheapest_column(source) for source, names in pairs]


def _cheapest_column(node: Node) -> Names:
    """Rows need one column, even to be counted. One that a step reads anyway costs nothing."""
    schema = node.facts.schema
    if not schema:
        return frozenset()
    read = node.evaluated_columns
    best = min(
        schema, key=lambda field: (field.name not in read, not pa.types.is_primitive(field.type))
    )
    return frozenset([best.name])


def _pick_wanted(old: Node, new: Node, wanted: Names) -> Node:
    """`new` with just the wanted columns, in the order that `old` had them."""
    names = [name for name in old.facts.names if name in wanted]
    return new if names in ([], new.facts.names) else Pick((new,), tuple(names))


def join_steps(root: Node, need: OrderNeed) -> Node:
    """Steps on each record become one loop, as far as no other node reads what is between them."""
    counts = count_readers(root)
    has_one_reader: set[Node] = set()

    def join(node: Node, inputs: Inputs) -> Node:
        new = node.over(inputs)
        if isinstance(new, Keep) and isinstance(new.input, Steps | Reduce | ReduceRows):
            new = Steps(new.inputs, ((Verb.FILTER, new.function),))
        while isinstance(new, Steps) and (longer := _with_step_before(new, has_one_reader)):
            new = longer
        if counts[node] == 1:
            has_one_reader.add(new)
        return new

    return rewrite_plan(root, join)


def _with_step_before(node: Steps, has_one_reader: set[Node]) -> Steps | None:
    """A filter of lines joins the loop too, by moving above the step that takes them as strings."""
    before = node.input
    is_of_lines = isinstance(before, Strings) and before in has_one_reader
    if is_of_lines:
        before = before.input
    if before not in has_one_reader:
        return None
    if isinstance(before, Steps):
        steps = before.steps
    elif isinstance(before, Keep) and before.of_lines == is_of_lines:
        steps = ((Verb.FILTER, before.function),)
    else:
        return None
    if len(steps) + len(node.steps) > MAX_STEPS:
        return None
    if not is_of_lines:
        return Steps(before.inputs, steps + node.steps)
    strings = Strings(before.inputs)
    has_one_reader.add(strings)
    return Steps((strings,), steps + node.steps)


RULES: tuple[Callable[[Node, OrderNeed], Node], ...] = (
    limit_before_drops,
    share_equal_nodes,
    pin_positions,
    limit_sorts,
    drop_sorts,
    count_without_rows,
    push_filters,
    prune_columns,
    join_steps,
    translate_functions,
)
