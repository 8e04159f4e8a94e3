"""What every graph job does around its own plan: numbering the names, and putting them back."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pyarrow as pa

from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, then
from raymr.graph.names import Names
from raymr.graph.numbering import number_edges
from raymr.plan.job import Job, Want
from raymr.plan.node import Ready
from raymr.plan.rows import count_rows

# The types of a result's columns. A job yields numbers for the first two, and gets names for them.
NAME = pa.large_string()
NAMES = pa.large_list(NAME)
NUMBER = pa.int64()


class Graph(NamedTuple):
    """`edges` yield batches of `row` and `col`, which are numbers below `nodes`."""

    coordinator: ShuffleCoordinator
    edges: list[Task]
    names: Names

    @property
    def nodes(self) -> int:
        """Not every number below this need be a node."""
        return self.names.count


def graph_job(
    edges: Dataset,
    columns: dict[str, pa.DataType],
    steps: Sequence[str],
    rows: Callable[[Graph, bool], list[Task]],
    counts: Callable[[Graph], list[Task]] | None = None,
    compares_names: bool = False,
) -> Dataset:
    """`rows(graph, sort)` plans the result in numbers. `counts` may plan a quicker count.

    A job that `compares_names` gets numbers in the names' order even if its rows are not sorted.
    """
    named = [name for name, kind in columns.items() if kind in (NAME, NAMES)]

    def build(coordinator: ShuffleCoordinator, edges: Ready, want: Want) -> list[Task]:
        ranked = want is Want.LISTED or (compares_names and want is Want.ROWS)
        tasks, names = number_edges(coordinator, edges.tasks, in_key_order=ranked)
        graph = Graph(coordinator, tasks, names)
        if want is Want.COUNT:
            return counts(graph) if counts else then(rows(graph, False), count_rows)
        return names.restore(coordinator, rows(graph, want is Want.LISTED), named)

    steps = ["number the names", *steps]
    job = Job((edges.node,), steps, build, pa.schema(columns), Want.LISTED)
    return Dataset(job, Kind.RESULT)
