"""What every graph job does around its own plan: numbering the names, and putting them back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from raymr.blocks.numbering import number_edges
from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.task import Task
from raymr.plan.job import Job, Want
from raymr.plan.node import Ready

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

    def build(coordinator: ShuffleCoordinator, edges: Ready, want: Want) -> list[Task]:
        ranked = want is Want.LISTED or (compares_names and want is Want.ROWS)
        tasks, names = number_edges(coordinator, edges.tasks, in_key_order=ranked)
        graph = Graph(coordinator, tasks, names.count)
        if want is Want.COUNT:
            return counts(graph)
        return names.spell(coordinator, rows(graph, want is Want.LISTED), named)

    description = ", ".join(["number the names", *steps])
    return Dataset(
        Job((edges.node,), description, build, pa.schema(columns), Want.LISTED), Kind.RESULT
    )
