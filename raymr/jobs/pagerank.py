"""PageRank. Each range of nodes keeps the edges that come into it, so only vectors move."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from raymr.base.arguments import require_whole
from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.radix import sort_integers
from raymr.columns.sort_key import in_key_order
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import read_graph
from raymr.engine.chunks import concat, gathered, runs
from raymr.engine.context import memory
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Task
from raymr.graph.adjacency import adjacency
from raymr.graph.job import NAME, Graph, graph_job
from raymr.graph.vertices import as_pages, forget, output, run_round, with_edges
from raymr.io.graphs.options import EdgeOptions
from raymr.kernels.compiled import Array, Out, kernel
from raymr.sparse.block import Block, row_offsets

U = np.uint64
# The out-degree of a number that is no node.
ABSENT = -1
# The shares of this many nodes fit the CPU's cache, which makes a round three times as fast.
WINDOW = 2**16
SET_UP_SECONDS_PER_GB, ROUND_SECONDS_PER_GB = 10, 0.25  # in the benchmark, on one core


def pagerank(
    input: Annotated[Any, "files of edges or lists"],
    *,
    damping: Annotated[float, "the chance of following an edge, and not jumping"] = 0.85,
    tolerance: Annotated[float, "stop once a round's changes add up to less than this"] = 1e-9,
    rounds: Annotated[int | None, "run exactly this many rounds instead"] = None,
    undirected: Annotated[bool, "take each edge both ways"] = False,
    top: Annotated[int | None, "give only the N highest, highest first"] = None,
    **options: Annotated[Any, EdgeOptions],
) -> Dataset:
    """Each node with its rank. The ranks add up to 1.

    A node with no outgoing edge spreads its rank evenly over all nodes.

    Example: raymr pagerank links.txt --top 10
    """
    require_whole(0, rounds=rounds)
    require_whole(1, top=top)
    if not (0 <= damping < 1 or (damping == 1 and rounds is not None)) or not tolerance > 0:
        raise InputError(
            "--damping is from 0 up to 1, and --tolerance is above 0. "
            "With a damping of 1 the ranks may never settle, so that needs --rounds."
        )
    rounds, tolerance = (_enough(damping, tolerance), tolerance) if rounds is None else (rounds, 0)
    ranks = graph_job(
        read_graph(input, EdgeOptions(**options), lone_nodes=True),
        {"node": NAME, "rank": pa.float64()} | ({"rounded": pa.float64()} if top else {}),
        ["gather each node's incoming edges", "pass the ranks on in rounds"],
        partial(_ranks, undirected, damping, rounds, tolerance, bool(top)),
        seconds_per_gb=SET_UP_SECONDS_PER_GB + rounds * ROUND_SECONDS_PER_GB,
    )
    if not top:
        return ranks
    return ranks.sort(["rounded", in_key_order("node")], [True, False]).limit(top).drop("rounded")


def _enough(damping: float, tolerance: float) -> int:
    """A cap on the rounds. Past it, only rounding error can keep the change above `tolerance`."""
    needed = (math.log(min(tolerance, 2)) - math.log(2)) / math.log(damping) if damping else 0
    return 2 + math.ceil(needed)


def _ranks(
    undirected: bool,
    damping: float,
    rounds: int,
    tolerance: float,
    rounded: bool,
    graph: Graph,
    _: bool,
) -> list[Task]:
    coordinator = graph.coordinator
    incoming = adjacency(graph, forward=undirected, backward=True)
    if not incoming:
        return []
    vertices, laid_out = with_edges(coordinator, incoming, graph.nodes, _links, coordinator.workers)
    edges, targets = laid_out["links"], laid_out["targets"]
    partials = coordinator.route("count degrees", vertices.tasks(_sources, edges), vertices)
    counted = run_round(coordinator, "sum degrees", vertices.tasks(_degrees, targets, partials))
    degrees, count = counted["degrees"], counted.total("degrees")
    state = run_round(coordinator, "start ranks", vertices.tasks(partial(_first, count), degrees))
    forget(targets, partials)
    for number in range(1, rounds + 1):
        jump = (1 - damping + damping * state.total("shares")) / count
        ranks, shares = state["ranks"], as_pages(coordinator, state["shares"])
        tasks = vertices.tasks(partial(_next, damping, jump), edges, degrees, ranks, shared=shares)
        state = run_round(coordinator, f"round {number}", tasks)
        forget(ranks, [shares])
        if state.total("ranks") < tolerance:
            break
    forget(edges)
    return vertices.tasks(partial(_listed, rounded), degrees, state["ranks"])


def _links(nodes: range, blocks: Iterable[Block]) -> Iterator[Labelled]:
    """The edges, window by window of their sources. A loop only says that its node exists."""
    targets = np.zeros(len(nodes), bool)
    for block in gathered(blocks, memory() // 32):
        targets[block.rows - nodes.start] = True
        edges = block.to_batch()
        edges = edges[edges.row != edges.col]
        order, _ = group_rows(edges.col // WINDOW, block.csr.shape[1] // WINDOW + 1)
        yield output("links", edges.take(order))
    yield output("targets", targets)


def _sources(nodes: range, links: Iterable[Batch], _: Fetched) -> Iterator[Batch]:
    """How many of these edges leave each node."""
    for edges in links:
        offsets = row_offsets(sources := sort_integers(edges.col.copy()))
        yield Batch(row=sources[offsets[:-1]], edges=np.diff(offsets).astype(np.int32))


def _degrees(
    nodes: range, targets: Fetched, partials: Iterable[Batch], _: Fetched
) -> Iterator[Labelled]:
    degrees = np.zeros(len(nodes), np.int32)
    for some in partials:
        np.add.at(degrees, some.row - nodes.start, some.edges)
    exists = targets[0] | (degrees > 0)
    yield output("degrees", np.where(exists, degrees, np.int32(ABSENT)), int(exists.sum()))


def _first(count: float, nodes: range, degrees: Fetched, _: Fetched) -> Iterator[Labelled]:
    return _outputs(np.where(degrees[0] == ABSENT, 0, 1 / count), degrees[0], moved=0)


def _next(
    damping: float,
    jump: float,
    nodes: range,
    links: Iterable[Batch],
    own_degrees: Fetched,
    before: Fetched,
    shares: Fetched,
) -> Iterator[Labelled]:
    ranks, degrees, first = np.zeros(len(nodes)), own_degrees[0], 0
    for page in map(concat, runs(shares, memory() // 8, lambda own: own.nbytes)):
        windows = np.array([first, first + len(page) + WINDOW - 1]) // WINDOW * WINDOW
        for edges in links:
            some = edges[slice(*(bisect_left(edges.col, own) for own in windows))]
            _pull(some.row, nodes.start, some.col, first, page, ranks)
        first += len(page)
    ranks = (damping * ranks + jump) * (degrees != ABSENT)
    return _outputs(ranks, degrees, moved=np.abs(ranks - before[0]).sum())


def _outputs(ranks: Array, degrees: Array, moved: float) -> Iterator[Labelled]:
    """A share is rank / out-degree. The shares' `amount` is the total rank of dangling nodes."""
    yield output("ranks", ranks, moved)
    yield output("shares", ranks / np.maximum(degrees, 1), (ranks * (degrees == 0)).sum())


def _listed(
    rounded: bool, nodes: range, degrees: Fetched, ranks: Fetched, _: Fetched
) -> Iterator[Batch]:
    if len(present := np.flatnonzero(degrees[0] != ABSENT)):
        rows = Batch(node=present + nodes.start, rank=ranks[0][present])
        # Equal ranks differ in their last bits, by the order in which their shares were added.
        fractions, exponents = np.frexp(rows.rank)
        yield rows.replace(rounded=np.ldexp(fractions.round(11), exponents)) if rounded else rows


@kernel
def _pull(targets: Array, top: int, sources: Array, first: int, page: Array, sums: Out) -> None:
    for at in range(len(sources)):
        if U(sources[at] - first) < U(len(page)):
            sums[U(targets[at] - top)] += page[U(sources[at] - first)]
