"""Triangles: A·A masked by A. Wedges are looked at, never stored."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import read_edges
from raymr.engine.chunks import concat
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Labelled, Task, reduce_tasks, then
from raymr.graph.adjacency import adjacency, loopless
from raymr.graph.job import NAME, NUMBER, Graph, graph_job
from raymr.io.graphs.options import EdgeOptions
from raymr.jobs.triangles_kernel import BitPanel, Wedges, as_bits, most_work
from raymr.kernels.compiled import Array, Out, kernel
from raymr.plan.rows import count_rows
from raymr.sparse.block import row_offsets
from raymr.sparse.pairing import Pairing
from raymr.sparse.panels import wide_panels
from raymr.sparse.weights import cuts, weigh

U = np.uint64
# Nodes share degree counters beyond this many. Any order of nodes is right, and hubs still show.
MAX_COUNTERS = 2**22
TRIANGLES_PER_BATCH = 2**15


def triangles(
    input: Annotated[Any, "files of edges or lists"],
    *,
    undirected: Annotated[bool, "ignore direction, and give each triangle once"] = False,
    per_node: Annotated[bool, "give each node with its number of triangles"] = False,
    **options: Annotated[Any, EdgeOptions],
) -> Dataset:
    """Each x, y, z with edges x→y, x→z and y→z.

    Undirected edges are first turned toward the end of higher degree. Then each triangle has
    that pattern exactly once, and no node has many edges going out.

    Example: raymr triangles edges.txt --undirected --count
    """

    def pair(graph: Graph) -> Pairing:
        turned = graph._replace(edges=toward_hubs(graph)) if undirected else graph
        edges = adjacency(loopless(turned))
        panels = wide_panels(graph.coordinator, edges, graph.nodes, as_bits)
        weights = weigh(graph.coordinator, edges, panels, most_work)
        return Pairing(graph.coordinator, edges, panels, weights)

    def rows(graph: Graph, sort: bool) -> list[Task]:
        pairing = pair(graph)
        if per_node:
            partials = pairing.tasks(node_counts, most_results=0)
            ranges = RangeShuffle(graph.coordinator, by("node")).of_tasks("count", partials)
            return reduce_tasks(ranges, summed)
        tasks = pairing.tasks(partial(listed, undirected))
        return sorted_tasks(graph.coordinator, "list", tasks, by("x", "y", "z")) if sort else tasks

    def counts(graph: Graph) -> list[Task]:
        if per_node:
            return then(rows(graph, False), count_rows)
        return pair(graph).tasks(counted, most_results=0)

    return graph_job(
        read_edges(input, **options),
        {"node": NAME, "triangles": NUMBER} if per_node else dict.fromkeys("xyz", NAME),
        ["turn edges toward hubs"] * undirected + ["cut the graph into blocks", "close wedges"],
        rows,
        counts,
        compares_names=undirected and not per_node,
    )


def toward_hubs(graph: Graph) -> list[Task]:
    coordinator, size = graph.coordinator, min(1 << graph.nodes.bit_length(), MAX_COUNTERS)
    shards = coordinator.run("count degrees", then(graph.edges, partial(_with_degrees, size)))
    partials = [shard for shard in shards if shard.label]
    degrees = coordinator.run("sum degrees", reduce_tasks([partials], _sum_degrees))
    return then(coordinator.read([s for s in shards if not s.label]), _turned, degrees)


def _with_degrees(size: int, chunks: Iterable[Batch]) -> Iterator[Any]:
    degrees = np.zeros(size, np.float32)
    for edges in chunks:
        _add_degrees(edges.row, edges.col, degrees)
        yield edges
    yield Labelled("degrees", degrees)


def _sum_degrees(partials: Iterable[Array]) -> Iterator[Array]:
    """As bytes on a log scale, which keeps the table in the CPU's cache."""
    yield (8 * np.log2(1 + sum(partials))).astype(np.uint8)


def _turned(chunks: Iterable[Batch], table: Iterable[Array]) -> Iterator[Batch]:
    (degrees,) = table
    for edges in chunks:
        rows, cols = np.empty((2, len(edges)), np.int32)
        _turn(edges.row, edges.col, degrees, rows, cols)
        yield Batch(row=rows, col=cols)


def counted(edges: Batch, panels: Iterable[BitPanel]) -> Iterator[Labelled]:
    yield Labelled(sum(int(Wedges(edges, panel).count().sum()) for panel in panels))


def node_counts(edges: Batch, panels: Iterable[BitPanel]) -> Iterator[Batch]:
    for panel in panels:
        by_z = np.zeros(len(panel.nodes), np.int64)
        closed = Wedges(edges, panel).count(by_z)
        nodes = np.concatenate([edges.row, edges.col, panel.nodes])
        counts = np.concatenate([closed, closed, by_z])
        yield from summed([Batch(node=nodes, triangles=counts)[counts > 0]])


def summed(chunks: Iterable[Batch]) -> Iterator[Batch]:
    if len(counts := by("node").sort(concat(chunks))):
        firsts = row_offsets(counts.node)[:-1]
        yield Batch(node=counts.node[firsts], triangles=np.add.reduceat(counts.triangles, firsts))


def listed(undirected: bool, edges: Batch, panels: Iterable[BitPanel]) -> Iterator[Batch]:
    for panel in panels:
        wedges = Wedges(edges, panel)
        closed = wedges.count()
        offsets, before = cuts(np.arange(len(edges) + 1), closed, TRIANGLES_PER_BATCH)
        for (first, last), count in zip(pairwise(offsets), np.diff(before), strict=True):
            some = edges[first:last]
            x, y = some.row.repeat(closed[first:last]), some.col.repeat(closed[first:last])
            z = wedges.closers(first, last, count)
            if undirected:
                low, high = np.minimum(np.minimum(x, y), z), np.maximum(np.maximum(x, y), z)
                x, y, z = low, x ^ y ^ z ^ low ^ high, high
            yield Batch(x=x, y=y, z=z)


@kernel
def _add_degrees(rows: Array, cols: Array, degrees: Out) -> None:
    mask = len(degrees) - 1
    for at in range(len(rows)):
        degrees[U(rows[at] & mask)] += 1
        degrees[U(cols[at] & mask)] += 1


@kernel
def _turn(rows: Array, cols: Array, degrees: Array, new_rows: Out, new_cols: Out) -> None:
    mask = len(degrees) - 1
    for at in range(len(rows)):
        x, y = rows[at], cols[at]
        x_degree, y_degree = degrees[U(x & mask)], degrees[U(y & mask)]
        forward = (x_degree < y_degree) | ((x_degree == y_degree) & (x < y))
        new_rows[at], new_cols[at] = (x, y) if forward else (y, x)
