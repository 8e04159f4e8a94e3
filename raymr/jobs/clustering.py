"""Local clustering coefficients, as LDBC Graphalytics defines them, on the triangle kernel.

A triangle links two neighbours of each of its nodes: once, or twice if the edge opposite that node
leads both ways. So the triangles are counted without regard to direction, and then those again
whose opposite edge is of the rarer of the two kinds.
"""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.columns.key_index import number_groups
from raymr.columns.radix import sort_integers
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import has_no_directions, read_graph
from raymr.engine.context import current
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.task import Step, Task, then
from raymr.graph.adjacency import edges_of, is_loop, pair_words, sorted_distinct
from raymr.graph.hubs import turn_toward_hubs
from raymr.graph.job import NAME, Graph, graph_job
from raymr.graph.vertices import BYTES_PER_NODE, Vertices
from raymr.io.graphs.options import EdgeOptions
from raymr.jobs.triangles_kernel import BitPanel, Wedges, as_bits, most_work
from raymr.kernels.compiled import Array
from raymr.sparse.block import Block, row_offsets, rows_and_cols
from raymr.sparse.pairing import Pairing
from raymr.sparse.panels import Select, row_blocks, wide_panels
from raymr.sparse.weights import weigh

ONE_WAY, MUTUAL = 1, 2  # an edge's value, which is its number of directions


@dataclass
class Directions:
    """How many edges there are of each kind."""

    one_way: int = 0
    mutual: int = 0

    def add(self, other: "Directions") -> None:
        self.one_way += other.one_way
        self.mutual += other.mutual


def clustering(
    input: Annotated[object, "files of edges or lists"],
    *,
    undirected: Annotated[bool, "take each edge both ways"] = False,
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each node with the share of the possible edges among its neighbours that are there.

    Neighbours are joined to the node in either direction. With fewer than two, the share is 0.

    Example: raymr clustering edges.txt --undirected
    """
    undirected = undirected or has_no_directions(input)
    return graph_job(
        read_graph(input, EdgeOptions(**options), lone_nodes=True),
        {"node": NAME, "coefficient": pa.float64()},
        ["turn edges toward hubs", "cut the graph into blocks", "close wedges"],
        partial(_plan_coefficients, undirected),
    )


def _plan_coefficients(undirected: bool, graph: Graph, _sort: bool) -> list[Task]:
    """The nodes come in order anyway."""
    coordinator = graph.coordinator
    key = uuid.uuid4().hex  # one run may have several such jobs
    edges = turn_toward_hubs(graph, marks_turned=not undirected)
    tidy = partial(_merge_directions, key)
    blocks = hold(row_blocks(coordinator, "route edges", edges, graph.nodes, tidy))
    if not blocks:
        return []
    found = coordinator.stats.tally.finding(Directions, key)
    usual, other = (MUTUAL, ONE_WAY) if found.mutual >= found.one_way else (ONE_WAY, MUTUAL)
    rare = other if found.mutual and found.one_way else None

    def closing(select: Select, step: Step) -> list[Task]:
        panels = wide_panels(coordinator, blocks, graph.nodes, as_bits, select)
        pairing = Pairing(
            coordinator, blocks, panels, weigh(coordinator, blocks, panels, most_work)
        )
        return pairing.tasks(step, most_results=0)

    counting = then(coordinator.read(blocks), _count_neighbours)
    counting += closing(_without_loops, partial(_count_links, usual, rare))
    if rare:
        counting += closing(partial(_of_kind, rare), partial(_correct_first_nodes, rare - usual))
    longest = coordinator.settings.memory_bytes // BYTES_PER_NODE
    vertices = Vertices.of(graph.nodes, min(longest, graph.nodes // coordinator.workers + 1))
    return vertices.tasks(_list_coefficients, coordinator.route("count", counting, vertices))


def _merge_directions(key: str, edges: Batch) -> Batch:
    """An edge comes with a `value` of 1 if it was turned, and with none if that does not matter."""
    words = pair_words(*rows_and_cols(edges))
    if "value" in edges.columns:
        words = sorted_distinct(words | edges.numbers("value"))
        offsets = row_offsets(words >> 1)
        merged = edges_of(words[offsets[:-1]]).replace(value=np.diff(offsets).astype(np.int8))
    else:
        merged = edges_of(sorted_distinct(words))
        merged = merged.replace(value=np.full(len(merged), MUTUAL, np.int8))
    kinds = np.bincount(_without_loops(merged).numbers("value"), minlength=MUTUAL + 1).tolist()
    current().tally.finding(Directions, key).add(Directions(kinds[ONE_WAY], kinds[MUTUAL]))
    return merged


def _without_loops(edges: Batch) -> Batch:
    loops = is_loop(edges)
    return edges[~loops] if loops.any() else edges


def _of_kind(kind: int, edges: Batch) -> Batch:
    return _without_loops(edges[edges.numbers("value") == kind])


def _count_neighbours(blocks: Iterable[Block]) -> Iterator[Batch]:
    """A loop counts as no neighbour, but its row says that the node exists."""
    for block in blocks:
        ends = np.concatenate(rows_and_cols(_without_loops(block.to_batch())))
        ends = sort_integers(ends)
        offsets = row_offsets(ends)
        yield _counts(ends[offsets[:-1]], neighbours=np.diff(offsets))
        yield _counts(block.rows)


def _count_links(
    usual: int, rare: int | None, edges: Batch, panels: Iterable[BitPanel]
) -> Iterator[Batch]:
    """For x→y, x→z and y→z. It corrects the counts of y and z, whose opposite edges are at hand."""
    edges = _without_loops(edges)
    xs, ys = rows_and_cols(edges)
    is_rare = edges.numbers("value") == rare
    for panel in panels:
        of_z = np.zeros(len(panel.nodes), np.int64)
        of_x = usual * Wedges(edges, panel).count(of_z)
        of_y = of_x
        of_z *= usual
        if rare and is_rare.any():
            of_y = of_x + (rare - usual) * Wedges(edges, panel, closed_by=is_rare).count()
            rare_of_z = np.zeros_like(of_z)
            Wedges(edges, panel, opened_by=is_rare).count(rare_of_z)
            of_z += (rare - usual) * rare_of_z
        yield from (_by_first_node(xs, of_x), _by_node(ys, of_y), _links(panel.nodes, of_z))


def _correct_first_nodes(change: int, edges: Batch, panels: Iterable[BitPanel]) -> Iterator[Batch]:
    """These panels hold only the edges y→z of the rarer kind."""
    edges = _without_loops(edges)
    for panel in panels:
        yield _by_first_node(edges.numbers("row"), change * Wedges(edges, panel).count())


def _by_first_node(xs: Array, links: Array) -> Batch:
    firsts = row_offsets(xs)[:-1]
    return _links(xs[firsts], np.add.reduceat(links, firsts) if len(xs) else links)


def _by_node(nodes: Array, links: Array) -> Batch:
    nodes, links = nodes[links != 0], links[links != 0]
    groups, firsts = number_groups([nodes])
    totals = np.zeros(len(firsts), np.int64)
    np.add.at(totals, groups, links)
    return _links(nodes[firsts], totals)


def _links(nodes: Array, links: Array) -> Batch:
    return _counts(nodes[links != 0], links=links[links != 0])


def _counts(nodes: Array, **counts: Array) -> Batch:
    none = np.zeros(len(nodes), np.int64)
    return Batch(row=nodes.astype(np.int32), **{"neighbours": none, "links": none} | counts)


def _list_coefficients(nodes: range, chunks: Iterable[Batch]) -> Iterator[Batch]:
    exists = np.zeros(len(nodes), bool)
    neighbours, links = np.zeros((2, len(nodes)), np.int64)
    for counts in chunks:
        places = counts.numbers("row") - nodes.start
        exists[places] = True
        np.add.at(neighbours, places, counts.numbers("neighbours"))
        np.add.at(links, places, counts.numbers("links"))
    present = np.flatnonzero(exists)
    if len(present):
        possible = np.maximum(neighbours * (neighbours - 1), 1)
        yield Batch(node=present + nodes.start, coefficient=(links / possible)[present])
