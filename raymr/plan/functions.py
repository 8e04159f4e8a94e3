"""The nodes that call users' functions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pyarrow as pa

from raymr.columns.sort_key import SortKey
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Step, reduce_tasks, then
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.groups import Grouping, order_note
from raymr.plan.node import Node, Ready, Usage, frozen
from raymr.records import joining, loop, mapping
from raymr.records.batches import reduce_table_tasks
from raymr.records.combining import combine
from raymr.records.folding import fold_pairs
from raymr.records.grouping import pieces_by_key, pieces_of_rows
from raymr.records.loop import Verb
from raymr.records.mergers import Merger
from raymr.records.pairs import as_pairs, hash_keys
from raymr.records.reducing import OnEachKey, as_fold, as_generator, reduce_groups
from raymr.records.user_code import Shipped, UserFunction
from raymr.tables.groups import Folding
from raymr.tables.schemas import require_keys

USER_CODE = Usage(user_code=True)


@frozen
class Map(Node):
    """`step(function, chunks)` gives new chunks. An order that was asked for lasts through it."""

    verb: str
    step: Step
    function: UserFunction

    usage = USER_CODE

    def __str__(self) -> str:
        return f"{self.verb} {self.function.name}"

    def derive(self) -> Facts:
        return replace(self.input.facts.changed(None, {}), typed=False)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(
            then(self.tasks_in, partial(self.step, self.function.shipped(coordinator)))
        )


@frozen
class Keep(Node):
    """A filter by a function. Its chunks are some of its input's rows, so a table stays one."""

    function: UserFunction
    of_lines: bool

    usage = USER_CODE

    def __str__(self) -> str:
        return f"{Verb.FILTER.value} {self.function.name}"

    def derive(self) -> Facts:
        return self.input.facts

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        test = self.function.shipped(coordinator)
        return self.ready(then(self.tasks_in, partial(mapping.filter_records, self.of_lines, test)))


@frozen
class Steps(Node):
    """Steps on each record, which run as one loop. `join_steps` makes one node of several."""

    steps: tuple[tuple[Verb, UserFunction], ...]

    usage = USER_CODE

    def __str__(self) -> str:
        return ", ".join(self.lines)

    @property
    def lines(self) -> list[str]:
        return [f"{verb.value} {function.name}" for verb, function in self.steps]

    def derive(self) -> Facts:
        return replace(self.input.facts.changed(None, {}), typed=False)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        steps = [loop.Step(verb, function.shipped(coordinator)) for verb, function in self.steps]
        return self.ready(then(self.tasks_in, partial(mapping.run_steps, steps)))


def _ship_if_given(
    coordinator: ShuffleCoordinator, function: UserFunction | None
) -> Shipped | None:
    return function.shipped(coordinator) if function else None


@frozen
class Strings(Node):
    """A table of lines as the plain strings that functions get."""

    def __str__(self) -> str:
        return "take each line as a string"

    def derive(self) -> Facts:
        return replace(self.input.facts.changed(None, {}), typed=False)

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return need

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(then(self.tasks_in, mapping.as_strings))


@frozen
class Reduce(Node):
    reducer: UserFunction
    combiner: UserFunction | None
    sort_values: UserFunction | None
    adapt: Callable[[Shipped], OnEachKey] = as_generator

    usage = USER_CODE

    def __str__(self) -> str:
        return f"shuffle by key: {self.title}"

    @property
    def title(self) -> str:
        combined = f", combined first by {self.combiner.name}" if self.combiner else ""
        return f"reduce {self.reducer.name}{combined}"

    def derive(self) -> Facts:
        return Facts()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        reducer = self.reducer.shipped(coordinator)
        combiner = _ship_if_given(coordinator, self.combiner)
        order = _ship_if_given(coordinator, self.sort_values)
        # `Folding` collects batches for the mapper, and `combine` calls the user's combiner on
        # them.
        folding = partial(Folding, partial(combine, combiner, self.adapt)) if combiner else None
        tasks = then(self.tasks_in, as_pairs)
        if combiner and folding and self.adapt is as_fold:
            tasks = then(self.tasks_in, partial(fold_pairs, combiner, folding))
            folding = None
        partitions, _ = coordinator.shuffle("shuffle by key", tasks, hash_keys, folding)
        step = partial(reduce_groups, reducer, self.adapt, partial(pieces_by_key, order))
        return self.ready(reduce_tasks(partitions, step))


@frozen
class MergePairs(Node):
    """A reduce whose `merger` does on columns what its `reducer`, one of raymr's own, would."""

    merger: Merger
    reducer: UserFunction

    usage = USER_CODE

    def __str__(self) -> str:
        return f"shuffle by key: {self.title}"

    @property
    def title(self) -> str:
        return f"reduce {self.reducer.name}, combined first"

    def derive(self) -> Facts:
        return Facts()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        folding = partial(Folding, self.merger.combine)
        partitions, _ = coordinator.shuffle(
            "shuffle by key", then(self.tasks_in, as_pairs), hash_keys, folding
        )
        reducer = self.reducer.shipped(coordinator)
        by_calls = partial(reduce_groups, reducer, as_generator, partial(pieces_by_key, None))
        return self.ready(reduce_tasks(partitions, partial(self.merger.reduce, by_calls)))


@frozen
class FirstOfEachKey(MergePairs):
    chooses_by_position = True


@frozen
class ReduceRows(Grouping):
    """The secondary sort of a table. The reducer's key is a tuple unless it is `bare`."""

    reducer: UserFunction
    order: SortKey
    bare: bool

    usage = USER_CODE
    keeps_keys = False

    @property
    def action(self) -> str:
        return f"reduce {self.reducer.name}{order_note(self.order)}"

    def derive_unchecked(self, facts: Facts) -> Facts:
        return Facts.of(facts.schema)

    def schema_from(self, schema: pa.Schema) -> None:
        require_keys(schema, self.order.names)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        group = partial(pieces_of_rows, self.keys, self.order, self.bare)
        reducer = self.reducer.shipped(coordinator)
        return self.reduce_groups(coordinator, partial(reduce_groups, reducer, as_generator, group))


@frozen
class ReduceBatches(Node):
    reducer: UserFunction
    keys: tuple[str, ...]
    combiner: UserFunction | None

    usage = USER_CODE

    def __str__(self) -> str:
        return f"shuffle by {', '.join(self.keys)}: reduce batches by {self.reducer.name}"

    def derive(self) -> Facts:
        if self.input.facts.names and not self.combiner:
            require_keys(self.input.facts.schema, self.keys)
        return Facts()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        reducer = self.reducer.shipped(coordinator)
        combiner = _ship_if_given(coordinator, self.combiner)
        return self.ready(
            reduce_table_tasks(coordinator, self.tasks_in, reducer, self.keys, combiner)
        )


@frozen
class JoinPairs(Node):
    how: str

    usage = USER_CODE

    def __str__(self) -> str:
        return f"shuffle by key: {self.title}"

    @property
    def title(self) -> str:
        return f"{self.how} join of pairs"

    def derive(self) -> Facts:
        return Facts()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        left, right = self.ready_inputs
        return self.ready(joining.join_tasks(coordinator, left.tasks, right.tasks, self.how))
