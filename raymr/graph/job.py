"""What every graph job does around its own plan: numbering the names, and putting them back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import EdgeScan, TakenEdges
from raymr.dataset.kinds import Kind
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, then
from raymr.graph.names import Names
from raymr.graph.numbering import number_edges
from raymr.io.graphs.ids import TEXT, EndTypes, id_type
from raymr.io.graphs.weights import UnusedWeights
from raymr.plan.facts import Facts
from raymr.plan.job import Job, Want
from raymr.plan.node import Node, Ready, frozen
from raymr.plan.rows import count_rows

# The types of a result's columns. A job yields numbers for the first two, and gets names for them.
NAME = TEXT
NAMES = pa.large_list(NAME)
NUMBER = pa.int64()


class Graph(NamedTuple):
    """`edges` yield batches of `row` and `col`, which are numbers below `nodes`.

    Weighted edges also have their `value`.
    """

    coordinator: ShuffleCoordinator
    edges: list[Task]
    names: Names

    @property
    def nodes(self) -> int:
        """Not every number below this need be a node."""
        return self.names.count


@dataclass(frozen=True)
class GraphPlan:
    """The `build` of a graph job. Without `ids`, only the rows can tell their type."""

    columns: dict[str, pa.DataType]
    rows: Callable[[Graph, bool], list[Task]]
    counts: Callable[[Graph], list[Task]] | None
    compares_names: bool
    ids: pa.DataType | None = None

    def schema(self, ids: pa.DataType) -> pa.Schema:
        kinds = {NAME: ids, NAMES: pa.large_list(ids)}
        return pa.schema({name: kinds.get(kind, kind) for name, kind in self.columns.items()})

    def __call__(
        self, coordinator: ShuffleCoordinator, edges: Ready, want: Want
    ) -> list[Task] | Ready:
        is_ranked = want is Want.LISTED or (self.compares_names and want is Want.ROWS)
        graph = Graph(coordinator, *number_edges(coordinator, edges.tasks, is_ranked))
        tally = coordinator.stats.tally
        tally.finding(UnusedWeights).mention()
        if want is Want.COUNT:
            return self.counts(graph) if self.counts else then(self.rows(graph, False), count_rows)
        ids = self.ids
        if ids is None:
            kinds = tally.finding(EndTypes, edges.layout).kinds
            ids = id_type(kinds) if kinds else pa.null()
        named = [name for name, kind in self.columns.items() if kind in (NAME, NAMES)]
        tasks = graph.names.restore(coordinator, self.rows(graph, want is Want.LISTED), named, ids)
        return Ready((), tasks, Facts.of(self.schema(ids)))


@frozen
class GraphJob(Job):
    """It has a schema once its input's files, or rows, have told the type of the ids."""

    build: GraphPlan

    def derive(self) -> Facts:
        return replace(super().derive(), typed=self.want is not Want.COUNT)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        (edges,) = inputs
        assert isinstance(edges, EdgeScan | TakenEdges)
        ids = edges.id_type
        schema = None if ids is None else self.build.schema(ids)
        return replace(self, inputs=inputs, build=replace(self.build, ids=ids), schema=schema)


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
    plan = GraphPlan(columns, rows, counts, compares_names)
    job = GraphJob((edges.node,), ["number the names", *steps], plan, want=Want.LISTED)
    return Dataset(job, Kind.RESULT)
