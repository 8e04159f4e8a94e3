"""Least total weights. A range has as many nodes as an actor has room for, which is usually all.

Each settles its own nodes. Several offer each other paths, in rounds, until none is shorter than a
known one.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise

import numpy as np
from scipy.sparse import csr_array

from raymr.columns.batch import Batch
from raymr.columns.lists import expand_ranges
from raymr.engine.context import memory
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, then
from raymr.graph.dijkstra import settle
from raymr.graph.job import Graph
from raymr.graph.search import HeldPanels, as_panel
from raymr.graph.vertices import BYTES_PER_NODE, Vertices, gather_edges, output
from raymr.kernels.compiled import Array

BYTES_PER_OFFER = 48


def shortest_paths(source: int, graph: Graph, blocks: list[Shard]) -> list[Task]:
    """Tasks that yield `node` and `distance`, in order."""
    coordinator = graph.coordinator
    parts, gathered = gather_edges(coordinator, blocks, graph.nodes, as_panel)
    panels = hold(chain(*gathered["edges"]))
    vertices = Vertices.of(graph.nodes, coordinator.settings.memory_bytes // BYTES_PER_NODE)
    starts = parts.starts[[bool(shards) for shards in gathered["edges"]]]
    cuts = [*starts.searchsorted(vertices.starts), None]
    edges = [panels[start:stop] for start, stop in pairwise(cuts)]
    known: list[list[Shard]] = [[] for _ in edges]
    start = Batch(row=np.array([source]), value=np.zeros(1))
    offers = coordinator.route("start", [Task("the source", lambda: [start])], vertices)
    while active := [number for number, shards in enumerate(offers) if shards]:
        tasks = vertices.tasks(partial(_settle, starts), edges, known, offers)
        routed = coordinator.route_through("settle", [tasks[n] for n in active], vertices, _fuse)
        offers = routed.partitions
        for number, shard in zip(active, routed.kept, strict=True):
            release(known[number])
            known[number] = hold([shard])
    release(panels)
    return vertices.tasks(_list_reached, known)


def _fuse(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, partial(_route_offers, mapper))


def _route_offers(mapper: Mapper, made: Iterable[Labelled | Batch]) -> Iterator[object]:
    """A task's first output is its range's distances, which stay."""
    made = iter(made)
    yield next(made)
    yield from mapper(made)


def _settle(
    starts: Array, nodes: range, edges: Fetched, before: Fetched, offers: Iterable[Batch]
) -> Iterator[Labelled | Batch]:
    earlier = before[0] if before else np.full(len(nodes), np.inf)
    distances = earlier.copy()
    for offer in offers:
        np.minimum.at(distances, offer.numbers("row") - nodes.start, offer.numbers("value"))
    starts = starts[(starts >= nodes.start) & (starts < nodes.stop)]
    closer = np.flatnonzero(distances < earlier)
    leaves_range = bool(edges) and settle(nodes, HeldPanels(edges), starts, distances, closer)
    yield output("distances", distances)
    for panel in edges if leaves_range else ():
        rows = slice(panel.first_row - nodes.start, None)
        for paths in _onward(panel.csr, distances[rows], earlier[rows]):
            targets = paths.numbers("row")
            yield paths[(targets < nodes.start) | (targets >= nodes.stop)]


def _onward(csr: csr_array, distances: Array, earlier: Array) -> Iterator[Batch]:
    """The paths that go one edge further, from the rows that have come closer."""
    closer = np.flatnonzero(distances[: csr.shape[0]] < earlier[: csr.shape[0]])
    lengths = csr.indptr[closer + 1] - csr.indptr[closer]
    pieces = np.cumsum(lengths) // max(1, memory() // 8 // BYTES_PER_OFFER)
    cuts = np.flatnonzero(np.diff(pieces)) + 1
    for sources, counts in zip(np.split(closer, cuts), np.split(lengths, cuts), strict=True):
        places = expand_ranges(csr.indptr[sources], csr.indptr[sources + 1])
        totals = distances[sources].repeat(counts) + csr.data[places]
        yield Batch(row=csr.indices[places], value=totals)


def _list_reached(nodes: range, known: Iterable[Array]) -> Iterator[Batch]:
    for distances in known:
        reached = np.flatnonzero(distances < np.inf)
        if len(reached):
            yield Batch(node=reached + nodes.start, distance=distances[reached])
