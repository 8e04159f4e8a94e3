"""A graph as row blocks."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.radix import sort_integers
from raymr.columns.sort_key import by
from raymr.engine.context import current
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.task import Shard, then
from raymr.graph.job import Graph
from raymr.io.graphs.ends import LOOPS
from raymr.kernels.compiled import Array
from raymr.sparse.block import rows_and_cols, with_ends
from raymr.sparse.panels import row_blocks

REPEATS = "repeated edges ignored"


def adjacency(graph: Graph, forward: bool = True, backward: bool = False) -> list[Shard]:
    """Row x lists each y with an edge from x to y if `forward`, or from y to x if `backward`.

    With both, repeated edges are not reported. Weighted edges all stay, in the order they came in.
    """
    edges = then(graph.edges, partial(_orient_edges, forward, backward))
    tidy = partial(_drop_repeats, counted=forward != backward)
    return row_blocks(graph.coordinator, "route edges", edges, graph.nodes, tidy)


def both_ways(graph: Graph) -> list[Shard]:
    """Row x lists each y once for an edge from x to y, and once more for one from y to x."""
    edges = then(graph.edges, _with_marked_reverses)
    return row_blocks(graph.coordinator, "route edges", edges, graph.nodes, _once_each_way)


def _with_marked_reverses(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        yield edges.replace(value=np.zeros(len(edges), np.int8))
        yield reverse_edges(edges).replace(value=np.ones(len(edges), np.int8))


def _once_each_way(edges: Batch) -> Batch:
    return edges_of(sorted_distinct(pair_words(*rows_and_cols(edges)) | edges.numbers("value")))


def _orient_edges(forward: bool, backward: bool, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        if forward:
            yield edges
        if backward:
            yield reverse_edges(edges)


def reverse_edges(edges: Batch) -> Batch:
    rows, cols = rows_and_cols(edges)
    return with_ends(edges, cols, rows)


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
    if "value" in edges.columns:
        rows = edges.numbers("row")
        first, last = int(rows.min()), int(rows.max())
        if last - first > len(rows):
            return by("row").sort(edges)
        return edges.take(group_rows(rows - first, last - first + 1)[0])
    distinct = edges_of(sorted_distinct(pair_words(*rows_and_cols(edges))))
    if counted and len(distinct) < len(edges):
        repeated_loops = _count_loops(edges) - _count_loops(distinct)
        count_repeats(len(edges) - len(distinct) - repeated_loops)
    return distinct
