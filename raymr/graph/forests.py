"""Shrinking edges to as few as join the same nodes."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from raymr.columns.batch import Batch
from raymr.engine.chunks import concat, growing, runs
from raymr.engine.context import memory
from raymr.graph.adjacency import is_loop
from raymr.graph.vertices import BYTES_PER_NODE
from raymr.sparse.block import rows_and_cols

# Twice what scipy and the renumbering need, since a batch is merged with the forest so far.
BYTES_PER_EDGE = 256
# A graph's own numbers serve scipy if there are no more than this many for each edge of a batch.
MAX_NUMBERS_PER_EDGE = 4
# The forest of so few edges already rules out most of the next ones.
FIRST_EDGES = 2**19


def find_forests(nodes: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    """Edges from each node to the lowest that it is joined to. One batch, if the nodes fit."""
    most = max(1, memory() // BYTES_PER_EDGE)
    pieces = (edges[at : at + most] for edges in chunks for at in range(0, len(edges), most))
    batches = map(concat, runs(pieces, most, len))
    if nodes <= memory() // BYTES_PER_NODE:
        yield _whole_forest(nodes, growing(batches, FIRST_EDGES))
        return
    held: list[Batch] = []
    for edges in batches:
        if held and len(held[0]) > most:
            yield held.pop()
        held = [_forest_of(concat([*held, edges]))]
    yield from held


def _whole_forest(nodes: int, batches: Iterable[Batch]) -> Batch:
    """scipy sees only the edges between the roots so far, which are soon few."""
    roots = np.arange(nodes, dtype=np.int32)
    present = np.zeros(nodes, bool)
    for edges in batches:
        rows, cols = rows_and_cols(edges)
        present[rows[rows == cols]] = True
        between = Batch(row=roots.take(rows), col=roots.take(cols))
        between = between[~is_loop(between)]
        if len(between):
            old_roots, new_roots = rows_and_cols(_forest_of(between))
            roots[old_roots] = new_roots
            present[old_roots] = True
            roots = roots.take(roots)
    found = np.flatnonzero(present).astype(np.int32)
    return Batch(row=found, col=roots[found])


def _forest_of(edges: Batch) -> Batch:
    ends = np.stack(rows_and_cols(edges))
    size = int(ends.max()) + 1
    names = None
    if size > MAX_NUMBERS_PER_EDGE * len(edges):
        names, ends = np.unique(ends, return_inverse=True)
        size = len(names)
    graph = coo_array((np.ones(len(edges), bool), tuple(ends)), (size, size))
    count, labels = csgraph.connected_components(graph, directed=False)
    present = np.zeros(size, bool)
    present[ends] = True
    nodes = np.flatnonzero(present).astype(np.int32)
    lowest = np.full(count, size, np.int32)
    np.minimum.at(lowest, labels[nodes], nodes)
    roots = lowest[labels[nodes]]
    if names is not None:
        nodes, roots = names[nodes], names[roots]
    return Batch(row=nodes, col=roots)
