"""Shrinking edges to as few as join the same nodes."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from raymr.columns.batch import Batch
from raymr.engine.chunks import concat, growing, runs
from raymr.engine.context import memory

# Twice what scipy and the renumbering need, since a block is merged with the forest so far.
BYTES_PER_EDGE = 256
# A graph's own numbers serve scipy if there are no more than this many for each edge of a block.
MAX_NUMBERS_PER_EDGE = 4
# The forest of so few edges already rules out most of the next ones.
FIRST_EDGES = 2**19


def forests(chunks: Iterable[Batch]) -> Iterator[Batch]:
    """Edges from each node to the lowest that it is joined to. One batch, if its nodes fit."""
    most, held = max(1, memory() // BYTES_PER_EDGE), list[Batch]()
    pieces = (own[start : start + most] for own in chunks for start in range(0, len(own), most))
    for block in growing(map(concat, runs(pieces, most, len)), FIRST_EDGES):
        if held and len(held[0]) > most:
            yield held.pop()
        if len(block := _joining(held[0], block) if held else block):
            held = [_forest(concat([*held, block]))]
    yield from held


def _joining(forest: Batch, edges: Batch) -> Batch:
    """Drop the edges whose ends the forest already connects, which is usually most of them."""
    size = int(max(forest.row[-1], edges.row.max(), edges.col.max())) + 1
    if size > MAX_NUMBERS_PER_EDGE * len(edges):
        return edges
    roots = np.full(size, -1, np.int32)
    roots[forest.row] = forest.col
    own = roots.take(edges.row)
    return edges[(own != roots.take(edges.col)) | (own < 0)]


def _forest(edges: Batch) -> Batch:
    ends = np.stack([edges.row, edges.col])
    size, names = int(ends.max()) + 1, None
    if size > MAX_NUMBERS_PER_EDGE * len(edges):
        names, ends = np.unique(ends, return_inverse=True)
        size = len(names)
    graph = coo_array((np.ones(len(edges), bool), tuple(ends)), (size, size))
    count, labels = csgraph.connected_components(graph, directed=False)
    present, lowest = np.zeros(size, bool), np.full(count, size, np.int32)
    present[ends] = True
    nodes = np.flatnonzero(present).astype(np.int32)
    np.minimum.at(lowest, labels[nodes], nodes)
    roots = lowest[labels[nodes]]
    if names is not None:
        nodes, roots = names[nodes], names[roots]
    return Batch(row=nodes, col=roots)
