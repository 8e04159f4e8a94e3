"""Communities by label propagation, as LDBC Graphalytics defines it.

Each range of nodes keeps its neighbours, so only a vector of labels moves in each round.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Annotated, Any

import numpy as np

from raymr.base.arguments import require_whole
from raymr.columns.batch import Batch
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import has_no_directions, read_graph
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Task
from raymr.graph.adjacency import adjacency, both_ways
from raymr.graph.job import NAME, Graph, graph_job
from raymr.graph.pages import finder
from raymr.graph.vertices import as_pages, gather_edges, output, run_round
from raymr.io.graphs.options import EdgeOptions
from raymr.kernels.compiled import Array, Out, kernel
from raymr.sparse.block import Block

U = np.uint64
# The label of a number that is no node.
ABSENT = -1
GOLDEN_RATIO = 0x9E3779B97F4A7C15


def communities(
    input: Annotated[object, "files of edges or lists"],
    *,
    rounds: Annotated[int, "how many times the labels are passed on"] = 10,
    undirected: Annotated[bool, "count a neighbour once, even if edges lead both ways"] = False,
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each node with its community.

    Every node begins with its own name as a label. In each round, all take the label that is most
    common among their neighbours, by edges in either direction. Ties go to the first in key order.

    Example: raymr communities edges.txt --rounds 5
    """
    undirected = undirected or has_no_directions(input)
    require_whole(0, rounds=rounds)
    return graph_job(
        read_graph(input, EdgeOptions(**options), lone_nodes=True),
        {"node": NAME, "community": NAME},
        ["gather each node's neighbours", "pass the labels on in rounds"],
        partial(_plan_labels, undirected, rounds),
        compares_names=True,
    )


def _plan_labels(undirected: bool, rounds: int, graph: Graph, _sort: bool) -> list[Task]:
    """The nodes come in order anyway."""
    coordinator = graph.coordinator
    blocks = adjacency(graph, forward=True, backward=True) if undirected else both_ways(graph)
    if not blocks:
        return []
    vertices, state = gather_edges(coordinator, blocks, graph.nodes, _start, coordinator.workers)
    neighbours = state["neighbours"]
    hold(chain(*neighbours))  # every round reads them
    labels = state["labels"]
    for number in range(1, rounds + 1):
        hold(chain(*labels))
        pages = hold(as_pages(coordinator, labels))
        tasks = vertices.tasks(_take_labels, neighbours, labels, shared=pages)
        state = run_round(coordinator, f"round {number}", tasks)
        release(chain(*labels, pages))
        labels = state["labels"]
        if not state.total("labels"):
            break
    release(chain(*neighbours))
    return vertices.tasks(_list_labels, labels)


def _start(nodes: range, blocks: Iterable[Block]) -> Iterator[Labelled]:
    labels = np.full(len(nodes), ABSENT, np.int32)
    for block in blocks:
        labels[block.rows - nodes.start] = block.rows
        yield output("neighbours", block)
    yield output("labels", Batch(value=labels))


def _take_labels(
    nodes: range, neighbours: Iterable[Block], before: Fetched, pages: Fetched
) -> Iterator[Labelled]:
    """The output's `amount` is the number of labels that have changed."""
    earlier = before[0].numbers("value")
    labels = earlier.copy()
    labels_of = finder(pages)
    for block in neighbours:
        heard = labels_of(block.csr.indices)
        slots = 1 << int(2 * block.lengths.max()).bit_length()
        table = np.empty((slots, 2), np.int32)
        edges = block.rows, block.csr.indptr, block.csr.indices
        _most_common(*edges, heard, table, nodes.start, labels)
    yield output("labels", Batch(value=labels), int((labels != earlier).sum()))


def _list_labels(nodes: range, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for chunk in chunks:
        labels = chunk.numbers("value")
        present = np.flatnonzero(labels != ABSENT)
        if len(present):
            yield Batch(node=present + nodes.start, community=labels[present])


@kernel
def _most_common(
    rows: Array, offsets: Array, cols: Array, heard: Array, table: Out, first: int, labels: Out
) -> None:
    """A node counts in as much of the hash table as it needs, which keeps that in the cache."""
    for row in range(len(rows)):
        start, stop = offsets[row], offsets[row + 1]
        bits = 1
        while 1 << bits < 2 * (stop - start):
            bits += 1
        for slot in range(1 << bits):
            table[U(slot), 1] = 0
        best, most = ABSENT, 0
        for at in range(start, stop):
            if cols[U(at)] == rows[row]:  # a loop only says that its node exists
                continue
            label = heard[U(at)]
            place = U(label) * U(GOLDEN_RATIO) >> U(64 - bits)
            while table[place, 1] and table[place, 0] != label:
                place = (place + U(1)) & U((1 << bits) - 1)
            count = table[place, 1] + 1
            table[place, 0], table[place, 1] = label, count
            if count > most or (count == most and label < best):
                best, most = label, count
        if most:
            labels[U(rows[row] - first)] = best
