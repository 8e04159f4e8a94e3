"""The nodes that call users' functions."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import starmap

import pyarrow as pa

from raymr.columns.hashing import HashOf
from raymr.columns.sort_key import SortKey
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Partitions, Step, Task, reduce_tasks, then
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.groups import Grouping, order_note
from raymr.plan.node import Node, Ready, Usage, frozen
from raymr.records import joining, loop, mapping, translate
from raymr.records.batches import map_tables, reduce_table_tasks
from raymr.records.combining import call_combiner, combine
from raymr.records.folding import fold_pairs
from raymr.records.grouping import (
    pieces_by_key,
    pieces_of_each_load,
    pieces_of_rows,
    with_sort_keys,
)
from raymr.records.loop import Verb
from raymr.records.mergers import Merger
from raymr.records.pairs import as_pairs, hash_keys
from raymr.records.reducing import Adapt, as_fold, as_generator, from_zero, reduce_groups
from raymr.records.user_code import Shipped, UserFunction
from raymr.tables.groups import Folding
from raymr.tables.schemas import require_keys

USER_CODE = Usage(user_code=True)


def usage_of(functions: Iterable[UserFunction]) -> Usage:
    tolerances = (function.tolerance for function in functions)
    return Usage(user_code=True, tolerances=tuple(filter(None, tolerances)))


@frozen
class MapBatches(Node):
    """An order that was asked for lasts through it."""

    function: UserFunction
    most_rows: int | None

    usage = USER_CODE

    def __str__(self) -> str:
        return f"map batches by {self.function.name}"

    def derive(self) -> Facts:
        return replace(self.input.facts.changed(None, {}), typed=False)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        step = partial(map_tables, self.most_rows, self.function.shipped(coordinator))
        return self.ready(then(self.tasks_in, step))


@frozen
class Keep(Node):
    """A filter by a function. Its chunks are some of its input's rows, so a table stays one."""

    function: UserFunction
    of_lines: bool

    usage = USER_CODE

    def __str__(self) -> str:
        return f"{Verb.FILTER.value} {self.function.name}"

    @property
    def lines(self) -> list[str]:
        return [f"{Verb.FILTER.value} {self.function.label}"]

    def derive(self) -> Facts:
        return self.input.facts

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        keep = (
            translate.filter_as_columns if self.function.is_translated else mapping.filter_records
        )
        step = partial(keep, self.of_lines, self.function.shipped(coordinator))
        return self.ready(then(self.tasks_in, step))


@frozen
class Steps(Node):
    """Steps on each record, which run as one loop. `join_steps` makes one node of several."""

    steps: tuple[tuple[Verb, UserFunction], ...]

    @property
    def usage(self) -> Usage:
        return usage_of(function for _, function in self.steps)

    def __str__(self) -> str:
        return ", ".join(f"{verb.value} {function.name}" for verb, function in self.steps)

    @property
    def lines(self) -> list[str]:
        return [f"{verb.value} {function.label}" for verb, function in self.steps]

    def derive(self) -> Facts:
        return replace(self.input.facts.changed(None, {}), typed=False)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        shipped = [(verb, function.shipped(coordinator)) for verb, function in self.steps]
        translated = sum(function.is_translated for _, function in self.steps)  # the leading ones

        def extend(position: int, task: Task) -> Task:
            steps = [loop.Step(verb, function.for_task(position)) for verb, function in shipped]
            if translated:
                task = task.then(partial(translate.run_as_columns, steps[:translated]))
            if steps[translated:]:
                task = task.then(partial(mapping.run_steps, steps[translated:]))
            return task

        return self.ready(list(starmap(extend, enumerate(self.tasks_in))))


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
    adapt: Adapt = as_generator

    @property
    def usage(self) -> Usage:
        return usage_of([self.reducer])

    def __str__(self) -> str:
        combined = f", combined first by {self.combiner.label}" if self.combiner else ""
        order = f", in order of {self.sort_values.label}" if self.sort_values else ""
        return f"shuffle by key: reduce {self.reducer.label}{order}{combined}"

    @property
    def title(self) -> str:
        return f"reduce {self.reducer.name}"

    def derive(self) -> Facts:
        return Facts()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        reducer = self.reducer.shipped(coordinator)
        order = _ship_if_given(coordinator, self.sort_values)
        tasks = reduce_tasks(self._shuffle(coordinator))
        if order:
            add_keys = (
                translate.sort_keys_as_columns if order.translation.succeeded else with_sort_keys
            )
            tasks = then(tasks, partial(add_keys, order))

        def extend(position: int, task: Task) -> Task:
            function = reducer.for_task(position)
            if self.reducer.is_translated:
                return task.then(partial(translate.reduce_as_columns, function, self.adapt))
            return task.then(partial(reduce_groups, function, self.adapt, pieces_by_key))

        return self.ready(list(starmap(extend, enumerate(tasks))))

    def _shuffle(self, coordinator: ShuffleCoordinator) -> Partitions:
        step: Step = as_pairs
        folding = None
        if self.combiner:
            # `Folding` collects batches for the mapper, and `combine` has them combined.
            combiner = self.combiner.shipped(coordinator)
            on_groups = (
                translate.combine_as_columns if self.combiner.is_translated else call_combiner
            )
            folding = partial(Folding, partial(combine, partial(on_groups, combiner, self.adapt)))
            if self.adapt is as_fold:
                step, folding = partial(fold_pairs, combiner, folding), None
        tasks = then(self.tasks_in, step)
        partitions, _ = coordinator.shuffle("shuffle by key", tasks, hash_keys, folding)
        return partitions


@frozen
class FoldFromZero(Node):
    """It folds as many of a key's values as a task holds at a time, and shuffles nothing."""

    new_zero: UserFunction
    add: UserFunction

    usage = USER_CODE

    def __str__(self) -> str:
        return f"fold each task's values by {self.add.name}"

    def derive(self) -> Facts:
        return Facts()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        adapt = partial(from_zero, self.new_zero.shipped(coordinator))
        fold = partial(reduce_groups, self.add.shipped(coordinator), adapt, pieces_of_each_load)
        return self.ready(then(self.tasks_in, fold))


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
        by_calls = partial(reduce_groups, reducer, as_generator, pieces_by_key)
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

    keeps_keys = False

    @property
    def usage(self) -> Usage:
        return usage_of([self.reducer])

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
        grouped = self.gather_groups(coordinator, self.tasks_in, HashOf(self.keys))
        tasks = [
            task.then(partial(reduce_groups, reducer.for_task(position), as_generator, group))
            for position, task in enumerate(grouped.tasks)
        ]
        return replace(grouped, tasks=tasks)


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
        return self.how if self.how == joining.COGROUP else f"{self.how} join of pairs"

    def derive(self) -> Facts:
        return Facts()

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        left, right = self.ready_inputs
        return self.ready(joining.join_tasks(coordinator, left.tasks, right.tasks, self.how))
