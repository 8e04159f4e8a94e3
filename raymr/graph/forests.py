"""Shrinking edges to as few as join the same nodes."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from raymr.columns.batch import Batch
from raymr.engine.chunks import concat, growing, runs
from raymr.engine.context import memory
from raymr.graph.vertices import BYTES_PER_NODE

# Twice what scipy and the renumbering need, since a block is merged with the forest so far.
BYTES_PER_EDGE = 256
# A graph's own numbers serve scipy if there are no more than this many for each edge of a block.
MAX_NUMBERS_PER_EDGE = 4
# The forest of so few edges already rules out most of the next ones.
FIRST_EDGES = 2**19


def forests(nodes: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """Edges from each node to the lowest that it is joined to. One batch, if the nodes fit."""
    most = max(1, memory() // BYTES_PER_EDGE)
    pieces = (own[start : start + most] for own in chunks for start in range(0, len(own), most))
    blocks = map(concat, runs(pieces, most, len))
    if nodes <= memory() // BYTES_PER_NODE:
        yield _whole_forest(nodes, growing(blocks, FIRST_EDGES))
        return
    held: list[Batch] = []
    for block in blocks:
        if held and len(held[0]) > most:
            yield held.pop()
        held = [_forest(concat([*held, block]))]
    yield from held


def _whole_forest(nodes: int, blocks: Iterable[Batch]) -> Batch:
    """scipy sees only the edges between the roots so far, which are soon few."""
    roots, present = np.arange(nodes, dtype=np.int32), np.zeros(nodes, bool)
    for edges in blocks:
        present[edges.row[edges.row == edges.col]] = True
        between = Batch(row=roots.take(edges.row), col=roots.take(edges.col))
        if len(between := between[between.row != between.col]):
            merged = _forest(between)
            roots[merged.row], present[merged.row] = merged.col, True
            roots = roots.take(roots)
    found = np.flatnonzero(present).astype(np.int32)
    return Batch(row=found, col=roots[found])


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
