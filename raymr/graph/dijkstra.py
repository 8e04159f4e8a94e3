"""Dijkstra's algorithm on a range of nodes, whose edges may be in more panels than an actor holds.

Each panel has its own queue. They take turns to settle the nearer half of the queued nodes, so a
turn is worth its fetch, and few nodes are settled twice. With one panel, none is.
"""

import numpy as np

from raymr.engine.context import current
from raymr.graph.search import HeldPanels
from raymr.kernels.compiled import Array, Out, helper, kernel, prefetch

U = np.uint64
NOT_QUEUED = -1
AHEAD = 16  # edges to prefetch
# So few queued nodes are all settled in a turn. Of more, as many are a sample.
FEW_NODES = 256

# A binary heap of nodes and their distances, and each node's place in its heap. A panel's heap lies
# where the panel's nodes do.
Heaps = tuple[Array, Array, Array]


def settle(
    nodes: range, panels: HeldPanels, starts: Array, distances: Array, closer: Array
) -> bool:
    """Lower the `distances` along the paths from the nodes at the places `closer`.

    `starts` has each panel's first node. Returns whether an edge leads out of the range.
    """
    count = len(nodes)
    bounds = np.array([0, *(starts[1:] - nodes.start), count])
    heaps = np.empty(count, np.int32), np.empty(count), np.full(count, NOT_QUEUED, np.int32)
    sizes = np.zeros(len(starts), np.int64)
    state = bounds, distances, sizes, *heaps
    _queue_all(closer, *state)
    leaves_range = False
    while sizes.any():
        current().stop_if_cancelled()
        limit = _median(heaps[1], bounds, sizes)
        for number in range(len(starts)):
            if sizes[number] and heaps[1][bounds[number]] <= limit:
                csr = panels[number].csr
                edges = csr.indptr, csr.indices, csr.data, int(starts[number])
                leaves_range |= _take_turn(edges, nodes.start, number, limit, *state)
    return leaves_range


def _median(keys: Array, bounds: Array, sizes: Array) -> float:
    step = sizes.sum() // FEW_NODES
    if not step or len(sizes) == 1:
        return np.inf
    spans = zip(bounds, bounds[:-1] + sizes, strict=False)
    return float(np.median(np.concatenate([keys[start:stop:step] for start, stop in spans])))


@helper
def _rise(heaps: Heaps, base: int, node: int, distance: float, place: int) -> None:
    queued, keys, places = heaps
    while place and keys[U(base + ((place - 1) >> 1))] > distance:
        at, parent = U(base + place), U(base + ((place - 1) >> 1))
        queued[at], keys[at] = queued[parent], keys[parent]
        places[U(queued[at])] = place
        place = (place - 1) >> 1
    queued[U(base + place)], keys[U(base + place)], places[U(node)] = node, distance, place


@helper
def _fill_the_top(heaps: Heaps, base: int, size: int) -> None:
    """The gap sinks to the bottom, and the node behind the heap's `size` rises from there."""
    queued, keys, places = heaps
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += keys[U(base + child + 1)] < keys[U(base + child)] and child + 1 < size
        at = U(base + place)
        queued[at], keys[at] = queued[U(base + child)], keys[U(base + child)]
        places[U(queued[at])] = place
        place = child
    _rise(heaps, base, queued[U(base + size)], keys[U(base + size)], place)


@helper
def _queue(heaps: Heaps, bounds: Array, sizes: Array, node: int, distance: float) -> None:
    panel, after = 0, len(sizes)
    while after - panel > 1:
        middle = (panel + after) >> 1
        panel, after = (panel, middle) if node < bounds[middle] else (middle, after)
    place = int(heaps[2][U(node)])
    if place == NOT_QUEUED:
        place = sizes[panel]
        sizes[panel] += 1
    _rise(heaps, bounds[panel], node, distance, place)


@kernel
def _queue_all(
    nodes: Array, bounds: Array, distances: Array, sizes: Out, queued: Out, keys: Out, places: Out
) -> None:
    for node in nodes:
        _queue((queued, keys, places), bounds, sizes, node, distances[node])


@kernel
def _take_turn(
    edges: tuple[Array, Array, Array, int],
    first: int,
    panel: int,
    limit: float,
    bounds: Array,
    distances: Out,
    sizes: Out,
    queued: Out,
    keys: Out,
    places: Out,
) -> bool:
    offsets, targets, weights, first_row = edges
    heaps, base = (queued, keys, places), bounds[panel]
    leaves_range = False
    while sizes[panel] and keys[base] <= limit:
        node, distance = queued[base], keys[base]
        row = node + first - first_row
        begin, end = (offsets[row], offsets[row + 1]) if 0 <= row < len(offsets) - 1 else (0, 0)
        prefetch(targets, begin), prefetch(weights, begin)
        sizes[panel] -= 1
        _fill_the_top(heaps, base, sizes[panel])
        places[U(node)] = NOT_QUEUED
        prefetch(offsets, queued[base] + first - first_row)
        for at in range(begin, end):
            prefetch(distances, targets[U(min(at + AHEAD, end - 1))] - first)
            target = targets[U(at)] - first
            total = distance + weights[U(at)]
            if U(target) >= U(len(distances)):
                leaves_range = True
            elif total < distances[U(target)]:
                distances[U(target)] = total
                _queue(heaps, bounds, sizes, target, total)
    return leaves_range
