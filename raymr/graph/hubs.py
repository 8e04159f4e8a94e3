"""Turning each edge toward its end of higher degree, after which no node has many going out."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from raymr.columns.batch import Batch
from raymr.engine.task import Labelled, Task, reduce_tasks, then
from raymr.graph.job import Graph
from raymr.kernels.compiled import Array, Out, kernel, prefetch
from raymr.sparse.block import rows_and_cols

U = np.uint64
# Nodes share degree counters beyond this many. Any order of nodes is right, and hubs still show.
MAX_COUNTERS = 2**22
# Counters of 16 bits stay in the CPU's cache, and are several times as fast. They stop here.
MAX_COUNT = 2**16 - 1
AHEAD = 24  # edges to prefetch


def turn_toward_hubs(graph: Graph, marks_turned: bool = False) -> list[Task]:
    """If it `marks_turned` edges, those get a `value` of 1, and the others one of 0."""
    coordinator = graph.coordinator
    size = min(1 << graph.nodes.bit_length(), MAX_COUNTERS)
    shards = coordinator.run("count degrees", then(graph.edges, partial(_count_degrees, size)))
    partials = [shard for shard in shards if shard.label]
    degrees = coordinator.run("sum degrees", reduce_tasks([partials], _sum_degrees))
    edges = coordinator.read([shard for shard in shards if not shard.label])
    return then(edges, partial(_turn_edges, marks_turned), degrees)


def _count_degrees(size: int, chunks: Iterable[Batch]) -> Iterator[Batch | Labelled]:
    degrees = np.zeros(size, np.uint16)
    for edges in chunks:
        for ends in rows_and_cols(edges):
            count_nodes(ends, 0, size - 1, degrees)
        yield edges
    yield Labelled("degrees", degrees)


def _sum_degrees(partials: Iterable[Array]) -> Iterator[Array]:
    """Each degree becomes one byte on a log scale, which keeps the table in the CPU's cache."""
    degrees = sum(counts.astype(np.float32) for counts in partials)
    yield (8 * np.log2(1 + degrees)).astype(np.uint8)


def _turn_edges(
    marks_turned: bool, chunks: Iterable[Batch], table: Iterable[Array]
) -> Iterator[Batch]:
    (degrees,) = table
    for edges in chunks:
        rows, cols = np.empty((2, len(edges)), np.int32)
        _turn(*rows_and_cols(edges), degrees, rows, cols)
        turned = Batch(row=rows, col=cols)
        if marks_turned:
            turned = turned.replace(value=(rows != edges.numbers("row")).view(np.int8))
        yield turned


@kernel
def count_nodes(nodes: Array, low: int, mask: int, counters: Out) -> None:
    """A node's counter is given by the bits of its distance from `low` that the `mask` keeps."""
    for at in range(len(nodes)):
        prefetch(counters, (nodes[U(min(at + AHEAD, len(nodes) - 1))] - low) & mask)
        counter = U((nodes[at] - low) & mask)
        counters[counter] += counters[counter] < MAX_COUNT


@kernel
def _turn(rows: Array, cols: Array, degrees: Array, new_rows: Out, new_cols: Out) -> None:
    mask = len(degrees) - 1
    for at in range(len(rows)):
        x, y = rows[at], cols[at]
        x_degree, y_degree = degrees[U(x & mask)], degrees[U(y & mask)]
        forward = (x_degree < y_degree) | ((x_degree == y_degree) & (x < y))
        new_rows[at], new_cols[at] = (x, y) if forward else (y, x)
