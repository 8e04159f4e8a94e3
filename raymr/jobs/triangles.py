"""Triangles: A·A masked by A. Wedges are looked at, never stored."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from raymr.blocks.graph_job import NAME, NUMBER, Graph, graph_job
from raymr.blocks.graphs import adjacency
from raymr.blocks.pairing import Pairing, cuts, sorted_tasks
from raymr.blocks.panels import ColumnPanel, column_panels, row_offsets
from raymr.columns.batch import Batch, by
from raymr.dataset.dataset import Dataset
from raymr.dataset.results import count_rows
from raymr.dataset.sources import read_edges
from raymr.engine.chunks import concat
from raymr.engine.compiled import Array, Out, kernel, prefetch
from raymr.engine.task import Labelled, Task, keep, reduce_tasks, then
from raymr.io.graphs.options import EdgeOptions

U = np.uint64
# Nodes share degree counters beyond this many. Any order of nodes is right, and hubs still show.
MAX_COUNTERS = 2**22
TRIANGLES_PER_BATCH = 2**15
NO_COUNTS = np.empty(0, np.int64)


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
        edges = adjacency(graph.coordinator, toward_hubs(graph) if undirected else graph.edges)
        return Pairing(graph.coordinator, edges, column_panels(graph.coordinator, edges))

    def rows(graph: Graph, sort: bool) -> list[Task]:
        pairing = pair(graph)
        if per_node:
            partials = pairing.tasks(node_counts, max_work=np.inf)
            return reduce_tasks(graph.coordinator.sort("count", partials, by("node")), summed)
        tasks = pairing.tasks(partial(listed, undirected), max_work=20_000_000)
        comes_sorted = not undirected and len(pairing.right) == 1
        if sort and not comes_sorted:
            return sorted_tasks(graph.coordinator, "list", tasks, by("x", "y", "z"))
        return tasks

    def counts(graph: Graph) -> list[Task]:
        if per_node:
            return then(rows(graph, False), count_rows)
        return pair(graph).tasks(counted, max_work=np.inf)

    return graph_job(
        read_edges(input, **options),
        {"node": NAME, "triangles": NUMBER} if per_node else dict.fromkeys("xyz", NAME),
        ["turn edges toward hubs"] * undirected + ["cut the graph into panels", "close wedges"],
        rows,
        counts,
        compares_names=undirected and not per_node,
    )


def toward_hubs(graph: Graph) -> list[Task]:
    coordinator, size = graph.coordinator, min(1 << graph.nodes.bit_length(), MAX_COUNTERS)
    shards = coordinator.run("count degrees", then(graph.edges, partial(_with_degrees, size)))
    partials = [shard for shard in shards if shard.label]
    degrees = keep(coordinator.run("sum degrees", reduce_tasks([partials], _sum_degrees)))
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


def counted(edges: Batch, panels: Iterable[ColumnPanel]) -> Iterator[Labelled]:
    yield Labelled(sum(int(Wedges(edges, panel).count().sum()) for panel in panels))


def node_counts(edges: Batch, panels: Iterable[ColumnPanel]) -> Iterator[Batch]:
    for panel in panels:
        as_z = np.zeros(len(panel.col_range), np.int64)
        closed, z = Wedges(edges, panel).count(as_z), np.flatnonzero(as_z)
        some = closed > 0
        nodes = np.concatenate([edges.row[some], edges.col[some], z + panel.col_range.start])
        counts = np.concatenate([closed[some], closed[some], as_z[z]])
        yield from summed([Batch(node=nodes, triangles=counts)])


def summed(chunks: Iterable[Batch]) -> Iterator[Batch]:
    if len(counts := by("node").sort(concat(chunks))):
        firsts = row_offsets(counts.node)[:-1]
        yield Batch(node=counts.node[firsts], triangles=np.add.reduceat(counts.triangles, firsts))


def listed(undirected: bool, edges: Batch, panels: Iterable[ColumnPanel]) -> Iterator[Batch]:
    for panel in panels:
        wedges = Wedges(edges, panel)
        closed = wedges.count()
        offsets, before = cuts(np.arange(len(edges)), closed, TRIANGLES_PER_BATCH)
        for (first, last), count in zip(pairwise(offsets), np.diff(before), strict=True):
            x, y = (
                np.repeat(ends[first:last], closed[first:last]) for ends in (edges.row, edges.col)
            )
            z = wedges.closers(first, last, count)
            if undirected:
                low, high = np.minimum(np.minimum(x, y), z), np.maximum(np.maximum(x, y), z)
                x, y, z = low, x ^ y ^ z ^ low ^ high, high
            yield Batch(x=x, y=y, z=z)


class Wedges:
    """The paths x→y→z that start with these edges and end in the panel's columns.

    x's own targets are marked in an array, so one read tells whether a path closes.
    """

    def __init__(self, edges: Batch, panel: ColumnPanel) -> None:
        marks, low = np.zeros(len(panel.col_range), np.uint8), panel.col_range.start
        self.edges = edges
        self.state = edges.row, edges.col, *panel.spans(edges.col), panel.cols, low, marks

    def count(self, as_z: Array = NO_COUNTS) -> Array:
        """The triangles on each edge. Those of each z are added to `as_z`."""
        closed = np.empty(len(self.edges), np.int64)
        _close(*self.state, 0, len(closed), closed, as_z, np.empty(0, np.int32))
        return closed

    def closers(self, first: int, last: int, count: int) -> Array:
        """The z of each of the `count` triangles on these edges."""
        z = np.empty(count + 1, np.int32)
        _close(*self.state, first, last, np.empty(last - first, np.int64), NO_COUNTS, z)
        return z[:count]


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
        forward = (
            np.int64(degrees[U(x & mask)]) << 32 | x < np.int64(degrees[U(y & mask)]) << 32 | y
        )
        new_rows[at], new_cols[at] = (x, y) if forward else (y, x)


@kernel
def _close(
    rows: Array,
    cols: Array,
    starts: Array,
    ends: Array,
    targets: Array,
    low: int,
    marks: Out,
    first: int,
    last: int,
    closed: Out,
    as_z: Out,
    closers: Out,
) -> None:
    edge, found = first, 0
    while edge < last:
        begin = end = edge
        while begin > 0 and rows[begin - 1] == rows[edge]:
            begin -= 1
        while end < len(rows) and rows[end] == rows[edge]:
            end += 1
        for own in range(begin, end):
            if U(cols[own] - low) < U(len(marks)):
                marks[cols[own] - low] = 1
        for at in range(edge, min(end, last)):
            prefetch(targets, starts[min(at + 4, last - 1)])
            count, theirs = 0, targets[starts[at] : ends[at]]
            for n in range(len(theirs)):
                count += marks[U(theirs[n] - low)]
            closed[at - first] = count
            if count and len(as_z):
                for z in theirs:
                    as_z[U(z - low)] += marks[U(z - low)]
            if count and len(closers):
                for z in theirs:
                    closers[found] = z
                    found += marks[U(z - low)]
        for own in range(begin, end):
            if U(cols[own] - low) < U(len(marks)):
                marks[cols[own] - low] = 0
        edge = end
