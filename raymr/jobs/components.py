"""Connected components, by merging forests.

scipy turns each block of edges into a forest of stars, and a range's forests into one. If all nodes
fit one range, that is the answer. Otherwise each node is hooked to the lowest that its range has
seen it joined to, and the edges between the new roots go round again. The roots halve at least
every second time, whatever the graph's diameter.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import in_key_order
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import read_graph
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, in_fewer, then
from raymr.graph.forests import forests
from raymr.graph.job import NAME, Graph, graph_job
from raymr.graph.pages import look_up
from raymr.graph.vertices import BYTES_PER_NODE, Vertices, as_pages, forget, output, run_round
from raymr.io.graphs.options import EdgeOptions

# The label of a number that is no node.
ABSENT = np.iinfo(np.int32).max
SECONDS_PER_GB = 10  # in the benchmark, on one core


def components(
    input: Annotated[Any, "files of edges or lists"],
    *,
    sizes: Annotated[bool, "give each component with its number of nodes"] = False,
    **options: Annotated[Any, EdgeOptions],
) -> Dataset:
    """Each node with its component, ignoring direction.

    A component is named by its first node in key order.

    Example: raymr components edges.txt --sizes
    """
    labelled = graph_job(
        read_graph(input, EdgeOptions(**options), lone_nodes=True),
        {"node": NAME, "component": NAME},
        ["merge the forests of blocks of edges"],
        _components,
        compares_names=True,
        seconds_per_gb=SECONDS_PER_GB,
    )
    if not sizes:
        return labelled
    counted = labelled.count_by("component").rename({"count": "size"})
    return counted.sort([in_key_order("component")])


def _components(graph: Graph, _: bool) -> list[Task]:
    if not graph.nodes:
        return []
    coordinator, edges = graph.coordinator, graph.edges
    vertices = Vertices.of(graph.nodes, coordinator.settings.memory_bytes // BYTES_PER_NODE)
    if vertices.count == 1:  # each task builds a forest of all the nodes, so let there be few
        edges = in_fewer(edges, coordinator.workers)
    labels: Partitions = [[] for _ in vertices.ranges]
    pages: list[Shard] = []
    shrink, hook = partial(forests, graph.nodes), partial(_hooked, graph.nodes)
    while any(stars := coordinator.route("find forests", then(edges, shrink), vertices)):
        hooked = run_round(coordinator, "merge forests", vertices.tasks(hook, stars, labels))
        forget(stars, labels, [pages])
        if vertices.count == 1:
            return vertices.tasks(_listed, hooked["labels"])
        labels, pages = _flattened(coordinator, vertices, hooked["labels"])
        edges = coordinator.read([shard for own in hooked["edges"] for shard in own])
        edges = then(edges, _between_roots, pages)
    return vertices.tasks(_listed, labels)


def _hooked(
    count: int, nodes: range, stars: Fetched, before: Fetched, _: Fetched
) -> Iterator[Labelled]:
    labels = before[0].value.copy() if before else np.full(len(nodes), ABSENT, np.int32)
    for forest in forests(count, stars):
        own = forest[(forest.row >= nodes.start) & (forest.row < nodes.stop)]
        np.minimum.at(labels, own.row - nodes.start, own.col)
        yield output("edges", forest[forest.row != forest.col])
    yield output("labels", Batch(value=labels))


def _flattened(
    coordinator: ShuffleCoordinator, vertices: Vertices, labels: Partitions
) -> tuple[Partitions, list[Shard]]:
    """Each node takes its label's label, which halves its way to a root, until all have arrived."""
    while True:
        hold(shard for part in labels for shard in part)
        pages = as_pages(coordinator, labels)
        jumped = run_round(coordinator, "find roots", vertices.tasks(_jumped, labels, shared=pages))
        if not jumped.total("labels"):
            forget(jumped["labels"])
            return labels, pages
        forget(labels, [pages])
        labels = jumped["labels"]


def _jumped(nodes: range, before: Fetched, pages: Fetched) -> Iterator[Labelled]:
    labels, moved = before[0].value.copy(), 0
    if len(present := np.flatnonzero(labels != ABSENT)):
        (further,) = look_up(pages, [labels[present]])
        labels[present], moved = further, int((further != labels[present]).sum())
    yield output("labels", Batch(value=labels), moved)


def _between_roots(chunks: Iterable[Batch], pages: Fetched) -> Iterator[Batch]:
    for edges in chunks:
        rows, cols = look_up(pages, [edges.row, edges.col])
        yield Batch(row=rows, col=cols)[rows != cols]


def _listed(nodes: range, own: Fetched, _: Fetched) -> Iterator[Batch]:
    for labels in own:
        if len(present := np.flatnonzero(labels.value != ABSENT)):
            yield Batch(node=present + nodes.start, component=labels.value[present])
