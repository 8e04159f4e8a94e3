"""A graph as row blocks, without repeated edges."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.radix import sort_integers
from raymr.engine.context import current
from raymr.engine.task import Shard, then
from raymr.graph.job import Graph
from raymr.io.graphs.ends import LOOPS
from raymr.kernels.compiled import Array
from raymr.sparse.panels import row_blocks

REPEATS = "repeated edges ignored"


def adjacency(graph: Graph, forward: bool = True, backward: bool = False) -> list[Shard]:
    """Row x lists each y with an edge from x to y if `forward`, or from y to x if `backward`.

    With both, repeated edges are not reported.
    """
    edges = then(graph.edges, partial(_directed, forward, backward))
    tidy = partial(_distinct, counted=forward != backward)
    return row_blocks(graph.coordinator, "route edges", edges, graph.nodes, tidy)


def _directed(forward: bool, backward: bool, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        if forward:
            yield edges
        if backward:
            yield Batch(row=edges.col, col=edges.row)


def loopless(graph: Graph) -> Graph:
    return graph._replace(edges=then(graph.edges, _without_loops))


def _without_loops(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        if loops := int(np.count_nonzero(edges.row == edges.col)):
            current().tally.counters[LOOPS] += loops
        yield edges[edges.row != edges.col] if loops else edges


def pair_words(rows: Array, cols: Array) -> Array:
    """One word an edge, which sorts by row and then by column. The lowest bit is left free."""
    return rows.astype(np.int64) << 32 | cols.astype(np.int64) << 1


def edges_of(words: Array) -> Batch:
    return Batch(
        row=(words >> 32).astype(np.int32), col=((words & 2**32 - 1) >> 1).astype(np.int32)
    )


def sorted_distinct(words: Array) -> Array:
    words = sort_integers(words)
    return words[np.append(True, words[1:] != words[:-1])]


def count_repeats(count: int | np.integer) -> None:
    if count:
        current().tally.counters[REPEATS] += int(count)


def _distinct(edges: Batch, counted: bool = True) -> Batch:
    distinct = edges_of(sorted_distinct(pair_words(edges.row, edges.col)))
    if counted and len(distinct) < len(edges):
        before, after = (np.count_nonzero(own.row != own.col) for own in (edges, distinct))
        count_repeats(before - after)
    return distinct
