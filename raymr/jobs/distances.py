"""Breadth-first search. One task walks on while the frontier is narrow, so a long path costs no
stage for each step. A wide frontier takes a round, in which every range follows its own edges."""

import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import as_name, read_graph
from raymr.engine.context import current
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Shard, Task, then
from raymr.graph import search
from raymr.graph.adjacency import adjacency
from raymr.graph.job import NAME, NUMBER, Graph, graph_job
from raymr.graph.vertices import forget, run_round, with_edges
from raymr.io.graphs.options import EdgeOptions

SEEN = "searches whose source is in an edge"


def distances(
    input: Annotated[Any, "files of edges or lists"],
    *,
    source: Annotated[str, "the node to start from"],
    undirected: Annotated[bool, "take each edge both ways"] = False,
    **options: Annotated[Any, EdgeOptions],
) -> Dataset:
    """Each node that the source reaches, with the fewest hops that it takes.

    Example: raymr distances follows.txt --source ada
    """
    return graph_job(
        read_graph(input, EdgeOptions(**options), lone_nodes=True),
        {"node": NAME, "hops": NUMBER},
        ["gather each node's edges", f"search from {source}"],
        partial(_distances, as_name(source).strip(), undirected),
    )


def _distances(name: str, undirected: bool, graph: Graph, sort: bool) -> list[Task]:
    coordinator, source = graph.coordinator, graph.names.find(graph.coordinator, name)
    search_id = uuid.uuid4().hex
    graph = graph._replace(edges=then(graph.edges, partial(_noting, source, search_id)))
    blocks = adjacency(graph, forward=True, backward=undirected)
    if search_id not in coordinator.stats.tally.seen[SEEN]:
        raise InputError(f"The graph has no node {name!r:.80}. Check --source.")
    vertices, gathered = with_edges(coordinator, blocks, graph.nodes, search.as_panel)
    edges = gathered["edges"]
    panels = hold(panel for part in edges for panel in part)
    starts = np.array([own.start for own, has in zip(vertices.ranges, edges, strict=True) if has])
    found: list[Shard] = []
    state: list[Shard] = []
    step, inputs = partial(search.start, starts, graph.nodes, source), [panels]
    while True:
        walk = run_round(coordinator, "walk", [Task("the frontier", step, inputs)])
        release(state)
        (state,), found = walk["state"], found + walk["found"][0]
        if not state:
            break
        spreading = vertices.tasks(search.spread, edges, shared=state)
        reached = run_round(coordinator, "spread", spreading)
        step = partial(search.resume, starts, int(walk.total("state")) + 1)
        inputs = [panels, state, [own for (own,) in reached["reached"]]]
    forget(edges)
    tasks = coordinator.read(found)
    return sorted_tasks(coordinator, "sort nodes", tasks, by("node")) if sort else tasks


def _noting(source: int, search_id: str, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        if (edges.row == source).any() or (edges.col == source).any():
            current().tally.see(SEEN, search_id)
        yield edges
