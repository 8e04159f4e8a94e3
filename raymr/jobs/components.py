"""Connected components, by merging forests.

scipy turns each batch of edges into a forest of stars, and a range's forests into one. If all nodes
fit one range, that is the answer. Otherwise each node is hooked to the lowest that its range has
seen it joined to, and the edges between the new roots go round again. The roots halve at least
every second time, whatever the graph's diameter.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Annotated, Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import in_key_order
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import read_graph
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, in_fewer, then
from raymr.graph.adjacency import is_loop
from raymr.graph.forests import find_forests
from raymr.graph.job import NAME, Graph, graph_job
from raymr.graph.pages import look_up
from raymr.graph.vertices import BYTES_PER_NODE, Vertices, as_pages, output, run_round
from raymr.io.graphs.options import EdgeOptions
from raymr.sparse.block import rows_and_cols

# The label of a number that is no node.
ABSENT = np.iinfo(np.int32).max


def components(
    input: Annotated[object, "files of edges or lists"],
    *,
    sizes: Annotated[bool, "give each component with its number of nodes"] = False,
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each node with its component, ignoring direction.

    A component is named by its first node in key order.

    Example: raymr components edges.txt --sizes
    """
    labelled = graph_job(
        read_graph(input, EdgeOptions(**options), lone_nodes=True),
        {"node": NAME, "component": NAME},
        ["merge the forests of blocks of edges"],
        _plan_labels,
        compares_names=True,
    )
    if not sizes:
        return labelled
    counted = labelled.count_by("component").rename({"count": "size"})
    return counted.sort([in_key_order("component")])


def _plan_labels(graph: Graph, _sort: bool) -> list[Task]:
    """The nodes come in order anyway."""
    if not graph.nodes:
        return []
    coordinator = graph.coordinator
    vertices = Vertices.of(graph.nodes, coordinator.settings.memory_bytes // BYTES_PER_NODE)
    edges = graph.edges
    if vertices.count == 1:  # each task builds a forest of all the nodes, so few tasks are faster
        edges = in_fewer(edges, coordinator.workers)
    labels: Partitions = [[] for _ in vertices.ranges]
    pages: list[Shard] = []
    while True:
        forests = then(edges, partial(find_forests, graph.nodes))
        stars = coordinator.route("find forests", forests, vertices)
        if not any(stars):
            return vertices.tasks(_list_labels, labels)
        hooking = vertices.tasks(partial(_hook_nodes, graph.nodes), stars, labels)
        hooked = run_round(coordinator, "merge forests", hooking)
        release(chain(*labels, pages))
        if vertices.count == 1:
            return vertices.tasks(_list_labels, hooked["labels"])
        labels, pages = _find_roots(coordinator, vertices, hooked["labels"])
        edges = then(coordinator.read(list(chain(*hooked["edges"]))), _link_roots, pages)


def _hook_nodes(count: int, nodes: range, stars: Fetched, before: Fetched) -> Iterator[Labelled]:
    """Label each node of the range with the lowest node that it is known to be joined to."""
    labels = before[0].numbers("value").copy() if before else np.full(len(nodes), ABSENT, np.int32)
    for forest in find_forests(count, stars):
        members, roots = rows_and_cols(forest)
        in_range = (members >= nodes.start) & (members < nodes.stop)
        np.minimum.at(labels, members[in_range] - nodes.start, roots[in_range])
        yield output("edges", forest[~is_loop(forest)])
    yield output("labels", Batch(value=labels))


def _find_roots(
    coordinator: ShuffleCoordinator, vertices: Vertices, labels: Partitions
) -> tuple[Partitions, list[Shard]]:
    """Each node takes its label's label, which halves its way to a root, until all have arrived.

    Returns the labels by range and as pages. Both are held, since the caller reads them again.
    """
    while True:
        hold(chain(*labels))
        pages = hold(as_pages(coordinator, labels))
        jumped = run_round(coordinator, "find roots", vertices.tasks(_jump, labels, shared=pages))
        if not jumped.total("labels"):
            release(chain(*jumped["labels"]))  # they are the same again, and nothing reads them
            return labels, pages
        release(chain(*labels, pages))
        labels = jumped["labels"]


def _jump(nodes: range, before: Fetched, pages: Fetched) -> Iterator[Labelled]:
    labels = before[0].numbers("value").copy()
    present = np.flatnonzero(labels != ABSENT)
    moved = 0
    if len(present):
        (further,) = look_up(pages, [labels[present]])
        moved = int((labels[present] != further).sum())
        labels[present] = further
    yield output("labels", Batch(value=labels), moved)


def _link_roots(chunks: Iterable[Batch], pages: Fetched) -> Iterator[Batch]:
    for edges in chunks:
        rows, cols = look_up(pages, rows_and_cols(edges))
        between = Batch(row=rows, col=cols)
        yield between[~is_loop(between)]


def _list_labels(nodes: range, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for chunk in chunks:
        labels = chunk.numbers("value")
        present = np.flatnonzero(labels != ABSENT)
        if len(present):
            yield Batch(node=present + nodes.start, component=labels[present])
