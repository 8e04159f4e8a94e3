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
from raymr.sparse.block import rows_and_cols
from raymr.sparse.panels import row_blocks

REPEATS = "repeated edges ignored"


def adjacency(graph: Graph, forward: bool = True, backward: bool = False) -> list[Shard]:
    """Row x lists each y with an edge from x to y if `forward`, or from y to x if `backward`.

    With both, repeated edges are not reported.
    """
    edges = then(graph.edges, partial(_orient_edges, forward, backward))
    tidy = partial(_drop_repeats, counted=forward != backward)
    return row_blocks(graph.coordinator, "route edges", edges, graph.nodes, tidy)


def _orient_edges(forward: bool, backward: bool, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        if forward:
            yield edges
        if backward:
            yield reverse_edges(edges)


def reverse_edges(edges: Batch) -> Batch:
    rows, cols = rows_and_cols(edges)
    return Batch(row=cols, col=rows)


def without_loops(graph: Graph) -> Graph:
    return graph._replace(edges=then(graph.edges, _drop_loops))


def _drop_loops(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        loops = _count_loops(edges)
        if loops:
            current().tally.counters[LOOPS] += loops
            yield edges[~is_loop(edges)]
        else:
            yield edges


def is_loop(edges: Batch) -> Array:
    rows, cols = rows_and_cols(edges)
    return rows == cols


def _count_loops(edges: Batch) -> int:
    return int(np.count_nonzero(is_loop(edges)))


def pair_words(rows: Array, cols: Array) -> Array:
    """Each edge as one integer, which sorts by row and then by column. Its lowest bit is free."""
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


def _drop_repeats(edges: Batch, counted: bool) -> Batch:
    """A repeated loop does not count as a repeated edge."""
    distinct = edges_of(sorted_distinct(pair_words(*rows_and_cols(edges))))
    if counted and len(distinct) < len(edges):
        repeated_loops = _count_loops(edges) - _count_loops(distinct)
        count_repeats(len(edges) - len(distinct) - repeated_loops)
    return distinct
