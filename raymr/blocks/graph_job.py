"""What every graph job does around its own plan: numbering the names, and putting them back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from raymr.blocks.numbering import number_edges
from raymr.dataset.dataset import Dataset
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.task import Task
from raymr.io.formats import Form

NAME, NAMES, NUMBER = pa.large_string(), pa.large_list(pa.large_string()), pa.int64()


class Graph(NamedTuple):
    """`edges` yield batches of `row` and `col`, which are numbers below `nodes`."""

    coordinator: ShuffleCoordinator
    edges: list[Task]
    nodes: int


def graph_job(
    edges: Dataset,
    columns: dict[str, pa.DataType],
    steps: Sequence[str],
    rows: Callable[[Graph, bool], list[Task]],
    counts: Callable[[Graph], list[Task]],
    compares_names: bool = False,
) -> Dataset:
    """`rows` plans the result in numbers, sorted if asked. `counts` plans counting its rows."""
    named = [name for name, kind in columns.items() if kind != NUMBER]

    def plan(coordinator: ShuffleCoordinator, sort: bool = False) -> list[Task]:
        tasks, names = number_edges(coordinator, edges.plan(coordinator), sort or compares_names)
        return names.spell(coordinator, rows(Graph(coordinator, tasks, names.count), sort), named)

    def counting_plan(coordinator: ShuffleCoordinator) -> list[Task]:
        tasks, names = number_edges(coordinator, edges.plan(coordinator), in_key_order=False)
        return counts(Graph(coordinator, tasks, names.count))

    recipe = edges.recipe.then("number the names", *steps, "put the names back")
    return Dataset(plan, recipe, Form(pa.schema(columns)), lambda c: plan(c, True), counting_plan)
