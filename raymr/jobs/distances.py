"""Breadth-first search. One task walks on while the frontier is narrow, so a long path costs no
stage for each step. A wide frontier takes a round, in which every range follows its own edges.
With weights, `graph/shortest_paths.py` takes its place."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Any

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import has_no_directions, read_graph
from raymr.dataset.job_inputs import as_name
from raymr.engine.context import current
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Shard, Task, then
from raymr.graph import search
from raymr.graph.adjacency import adjacency
from raymr.graph.job import NAME, NUMBER, Graph, graph_job
from raymr.graph.shortest_paths import shortest_paths
from raymr.graph.vertices import gather_edges, run_round
from raymr.io.graphs.options import WeightedEdgeOptions
from raymr.sparse.block import rows_and_cols


@dataclass
class SourceSeen:
    """Whether any edge has the source as an end. Having a number does not prove that."""

    is_seen: bool = False

    def add(self, other: "SourceSeen") -> None:
        self.is_seen |= other.is_seen


def distances(
    input: Annotated[object, "files of edges or lists"],
    *,
    source: Annotated[str, "the node to start from"],
    undirected: Annotated[bool, "take each edge both ways"] = False,
    **options: Annotated[Any, WeightedEdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each node that the source reaches, with the fewest hops or the least total weight.

    Example: raymr distances follows.txt --source ada
    """
    undirected = undirected or has_no_directions(input)
    chosen = WeightedEdgeOptions(**options)
    is_weighted = bool(chosen.weight_column)
    return graph_job(
        read_graph(input, chosen, lone_nodes=True),
        {"node": NAME, "distance": pa.float64()} if is_weighted else {"node": NAME, "hops": NUMBER},
        ["gather each node's edges", f"search from {source}"],
        partial(_plan_search, as_name(source).strip(), undirected, is_weighted),
    )


def _plan_search(
    name: str, undirected: bool, is_weighted: bool, graph: Graph, sort: bool
) -> list[Task]:
    coordinator = graph.coordinator
    source = graph.names.find(coordinator, [name]).item()
    search_id = uuid.uuid4().hex  # one run may have several searches
    graph = graph._replace(edges=then(graph.edges, partial(_watch_for, source, search_id)))
    blocks = adjacency(graph, forward=True, backward=undirected)
    if not coordinator.stats.tally.finding(SourceSeen, search_id).is_seen:
        raise InputError(f"The graph has no node {name!r:.80}. Check ", Flag("source"), ".")
    if is_weighted:
        return shortest_paths(source, graph, blocks)
    tasks = coordinator.read(_search_from(source, graph, blocks))
    return sorted_tasks(coordinator, "sort nodes", tasks, by("node")) if sort else tasks


def _search_from(source: int, graph: Graph, blocks: list[Shard]) -> list[Shard]:
    """Walks and rounds take turns until a walk ends. Returns batches of `node` and `hops`."""
    coordinator = graph.coordinator
    vertices, gathered = gather_edges(coordinator, blocks, graph.nodes, search.as_panel)
    edges = gathered["edges"]
    panels = hold(chain(*edges))  # every walk and every round reads them
    starts = vertices.starts[[bool(shards) for shards in edges]]
    found: list[Shard] = []
    state: list[Shard] = []
    walking = Task("the frontier", partial(search.start, starts, graph.nodes, source), [panels])
    while True:
        walk = run_round(coordinator, "walk", [walking])
        release(state)
        found += chain(*walk["found"])
        state = hold(chain(*walk["state"]))  # the round reads it, and then the next walk
        if not state:
            release(panels)
            return found
        spreading = vertices.tasks(search.spread, edges, shared=state)
        reached = list(chain(*run_round(coordinator, "spread", spreading)["reached"]))
        resume = partial(search.resume, starts, int(walk.total("state")) + 1)
        walking = Task("the frontier", resume, [panels, state, reached])


def _watch_for(source: int, search_id: str, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        if any((ends == source).any() for ends in rows_and_cols(edges)):
            current().tally.finding(SourceSeen, search_id).is_seen = True
        yield edges
