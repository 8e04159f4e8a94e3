"""Triangles: A·A masked by A. Wedges are looked at, never stored."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import has_no_directions, read_edges
from raymr.engine.chunks import concat
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Labelled, Task, reduce_tasks
from raymr.graph.adjacency import adjacency, without_loops
from raymr.graph.hubs import turn_toward_hubs
from raymr.graph.job import NAME, NUMBER, Graph, graph_job
from raymr.io.graphs.options import EdgeOptions
from raymr.jobs.triangles_kernel import BitPanel, Wedges, as_bits, most_work
from raymr.sparse.block import row_offsets, rows_and_cols
from raymr.sparse.pairing import Pairing
from raymr.sparse.panels import wide_panels
from raymr.sparse.weights import cut_by_work, weigh

TRIANGLES_PER_BATCH = 2**15


def triangles(
    input: Annotated[object, "files of edges or lists"],
    *,
    undirected: Annotated[bool, "ignore direction, and give each triangle once"] = False,
    per_node: Annotated[bool, "give each node with its number of triangles"] = False,
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each x, y, z with edges x→y, x→z and y→z.

    Undirected edges are first turned toward the end of higher degree. Then each triangle has
    that pattern exactly once, and no node has many edges going out.

    Example: raymr triangles edges.txt --undirected --count
    """
    undirected = undirected or has_no_directions(input)
    edges = read_edges(input, **options)
    steps = ["cut the graph into blocks", "close wedges"]
    if undirected:
        steps.insert(0, "turn edges toward hubs")
    if per_node:
        columns = {"node": NAME, "triangles": NUMBER}
        return graph_job(edges, columns, steps, partial(_plan_per_node, undirected))
    return graph_job(
        edges,
        dict.fromkeys("xyz", NAME),
        steps,
        partial(_plan_rows, undirected),
        counts=partial(_plan_count, undirected),
        compares_names=undirected,
    )


def _plan_rows(undirected: bool, graph: Graph, sort: bool) -> list[Task]:
    tasks = _pair_blocks_with_panels(undirected, graph).tasks(partial(_list_triangles, undirected))
    return sorted_tasks(graph.coordinator, "list", tasks, by("x", "y", "z")) if sort else tasks


def _plan_count(undirected: bool, graph: Graph) -> list[Task]:
    return _pair_blocks_with_panels(undirected, graph).tasks(_count_triangles, most_results=0)


def _plan_per_node(undirected: bool, graph: Graph, _sort: bool) -> list[Task]:
    """The nodes come in order anyway."""
    partials = _pair_blocks_with_panels(undirected, graph).tasks(_count_per_node, most_results=0)
    ranges = RangeShuffle(graph.coordinator, by("node")).of_tasks("count", partials)
    return reduce_tasks(ranges, _sum_per_node)


def _pair_blocks_with_panels(undirected: bool, graph: Graph) -> Pairing:
    """Blocks hold the edges x→y, and panels hold the same edges for looking up y→z."""
    coordinator = graph.coordinator
    if undirected:
        graph = graph._replace(edges=turn_toward_hubs(graph))
    # The blocks are read three times: to build the panels, to weigh the work and to do it.
    blocks = hold(adjacency(without_loops(graph)))
    panels = wide_panels(coordinator, blocks, graph.nodes, as_bits)
    return Pairing(coordinator, blocks, panels, weigh(coordinator, blocks, panels, most_work))


def _count_triangles(edges: Batch, panels: Iterable[BitPanel]) -> Iterator[Labelled]:
    yield Labelled(sum(int(Wedges(edges, panel).count().sum()) for panel in panels))


def _count_per_node(edges: Batch, panels: Iterable[BitPanel]) -> Iterator[Batch]:
    for panel in panels:
        by_z = np.zeros(len(panel.nodes), np.int64)
        closed = Wedges(edges, panel).count(by_z)
        nodes = np.concatenate([*rows_and_cols(edges), panel.nodes])
        counts = np.concatenate([closed, closed, by_z])
        yield from _sum_per_node([Batch(node=nodes, triangles=counts)[counts > 0]])


def _sum_per_node(chunks: Iterable[Batch]) -> Iterator[Batch]:
    counts = by("node").sort(concat(chunks))
    if len(counts):
        nodes = counts.numbers("node")
        firsts = row_offsets(nodes)[:-1]
        totals = np.add.reduceat(counts.numbers("triangles"), firsts)
        yield Batch(node=nodes[firsts], triangles=totals)


def _list_triangles(undirected: bool, edges: Batch, panels: Iterable[BitPanel]) -> Iterator[Batch]:
    for panel in panels:
        wedges = Wedges(edges, panel)
        closed = wedges.count()
        offsets, before = cut_by_work(np.arange(len(edges) + 1), closed, TRIANGLES_PER_BATCH)
        for (first, last), count in zip(pairwise(offsets), np.diff(before), strict=True):
            x, y = (ends.repeat(closed[first:last]) for ends in rows_and_cols(edges[first:last]))
            z = wedges.closers(first, last, count)
            if undirected:
                low, high = np.minimum(np.minimum(x, y), z), np.maximum(np.maximum(x, y), z)
                middle = x ^ y ^ z ^ low ^ high
                x, y, z = low, middle, high
            yield Batch(x=x, y=y, z=z)
