"""Least total weights. Each range of nodes runs Dijkstra's algorithm on its own edges.

If the graph is one range, that is the answer. Otherwise the ranges offer each other paths, in
rounds, until none is shorter than a known one.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from raymr.columns.batch import Batch
from raymr.columns.lists import expand_ranges
from raymr.engine.context import memory
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, then
from raymr.graph.job import Graph
from raymr.graph.vertices import gather_edges, output
from raymr.kernels.compiled import Array, Out, helper, kernel, prefetch
from raymr.sparse.block import Block, stack_blocks

U = np.uint64
NOT_QUEUED = -1
BYTES_PER_OFFER = 48
AHEAD = 16  # edges to prefetch

# The queued nodes, their distances, and each node's place among them. A node that has left the
# queue keeps a stale place, since no path to it can be shorter.
Heap = tuple[Array, Array, Array]


def shortest_paths(source: int, graph: Graph, blocks: list[Shard]) -> list[Task]:
    """Tasks that yield `node` and `distance`, in order."""
    coordinator = graph.coordinator
    most = coordinator.settings.memory_bytes // 3  # few ranges need few rounds
    vertices, gathered = gather_edges(coordinator, blocks, graph.nodes, _as_one_block, most=most)
    edges = gathered["edges"]
    hold(chain(*edges))
    known: list[list[Shard]] = [[] for _ in edges]
    start = Batch(row=np.array([source]), value=np.zeros(1))
    offers = coordinator.route("start", [Task("the source", lambda: [start])], vertices)
    while active := [number for number, shards in enumerate(offers) if shards]:
        tasks = vertices.tasks(_settle, edges, known, offers)
        routed = coordinator.route_through("settle", [tasks[n] for n in active], vertices, _fuse)
        offers = routed.partitions
        for number, shard in zip(active, routed.kept, strict=True):
            release(known[number])
            known[number] = hold([shard])
    release(chain(*edges))
    return vertices.tasks(_list_reached, known)


def _as_one_block(nodes: range, blocks: Iterable[Block]) -> Iterator[Labelled]:
    if parts := list(blocks):
        yield output("edges", Block(np.array([nodes.start]), stack_blocks(parts, nodes)))


def _fuse(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, partial(_route_offers, mapper))


def _route_offers(mapper: Mapper, made: Iterable[Labelled | Batch]) -> Iterator[object]:
    """A task's first output is its range's distances, which stay."""
    made = iter(made)
    yield next(made)
    yield from mapper(made)


def _settle(
    nodes: range, edges: Fetched, before: Fetched, offers: Iterable[Batch]
) -> Iterator[Labelled | Batch]:
    earlier = before[0] if before else np.full(len(nodes), np.inf)
    distances = earlier.copy()
    for offer in offers:
        np.minimum.at(distances, offer.numbers("row") - nodes.start, offer.numbers("value"))
    leaves_range = False
    if edges:
        csr = edges[0].csr
        count = len(nodes)
        heap = np.empty(count, np.int32), np.empty(count), np.full(count, NOT_QUEUED, np.int32)
        arrays = csr.indptr, csr.indices, csr.data
        starts = np.flatnonzero(distances < earlier)
        leaves_range = _dijkstra(arrays, nodes.start, starts, distances, *heap)
    yield output("distances", distances)
    if leaves_range:
        yield from _offers(nodes, csr, np.flatnonzero(distances < earlier), distances)


def _offers(nodes: range, csr: csr_array, closer: Array, distances: Array) -> Iterator[Batch]:
    """The paths that go on from the nodes that have come closer, to other ranges."""
    lengths = csr.indptr[closer + 1] - csr.indptr[closer]
    pieces = np.cumsum(lengths) // max(1, memory() // 8 // BYTES_PER_OFFER)
    cuts = np.flatnonzero(np.diff(pieces)) + 1
    for sources, counts in zip(np.split(closer, cuts), np.split(lengths, cuts), strict=True):
        places = expand_ranges(csr.indptr[sources], csr.indptr[sources + 1])
        targets = csr.indices[places]
        totals = distances[sources].repeat(counts) + csr.data[places]
        yield Batch(row=targets, value=totals)[(targets < nodes.start) | (targets >= nodes.stop)]


def _list_reached(nodes: range, known: Iterable[Array]) -> Iterator[Batch]:
    for distances in known:
        reached = np.flatnonzero(distances < np.inf)
        if len(reached):
            yield Batch(node=reached + nodes.start, distance=distances[reached])


@helper
def _rise(heap: Heap, node: int, distance: float, place: int) -> None:
    queued, keys, places = heap
    while place and keys[U((place - 1) >> 1)] > distance:
        parent = (place - 1) >> 1
        queued[U(place)], keys[U(place)] = queued[U(parent)], keys[U(parent)]
        places[U(queued[U(place)])] = place
        place = parent
    queued[U(place)], keys[U(place)], places[U(node)] = node, distance, place


@helper
def _fill_the_top(heap: Heap, size: int) -> None:
    """The gap sinks to the bottom, and the node behind the heap's `size` rises from there."""
    queued, keys, places = heap
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += keys[U(child + 1)] < keys[U(child)] and child + 1 < size
        queued[U(place)], keys[U(place)] = queued[U(child)], keys[U(child)]
        places[U(queued[U(place)])] = place
        place = child
    _rise(heap, queued[U(size)], keys[U(size)], place)


@kernel
def _dijkstra(
    edges: tuple[Array, Array, Array],
    first: int,
    starts: Array,
    distances: Out,
    queued: Out,
    keys: Out,
    places: Out,
) -> bool:
    """Returns whether an edge that it met leads out of the range."""
    offsets, targets, weights = edges
    heap = queued, keys, places
    size, leaves_range = 0, False
    for start in starts:
        _rise(heap, start, distances[start], size)
        size += 1
    while size:
        node, distance = U(queued[0]), keys[0]
        begin, end = offsets[node], offsets[node + U(1)]
        prefetch(targets, begin), prefetch(weights, begin)
        size -= 1
        _fill_the_top(heap, size)
        prefetch(offsets, queued[0])
        for at in range(begin, end):
            prefetch(distances, targets[U(min(at + AHEAD, end - 1))] - first)
            target = targets[U(at)] - first
            total = distance + weights[U(at)]
            if U(target) >= U(len(distances)):
                leaves_range = True
            elif total < distances[U(target)]:
                distances[U(target)] = total
                place = int(places[U(target)])
                if place == NOT_QUEUED:
                    place, size = size, size + 1
                _rise(heap, target, total, place)
    return leaves_range
