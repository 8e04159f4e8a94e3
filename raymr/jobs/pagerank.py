"""PageRank. Each range of nodes keeps the edges that come into it, so only vectors move."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from raymr.base.arguments import require_whole
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.key_index import number_groups
from raymr.columns.radix import sort_integers
from raymr.columns.sort_key import in_key_order
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import has_no_directions, read_graph
from raymr.engine.chunks import concat, gathered, runs
from raymr.engine.context import memory
from raymr.engine.scheduling.lifetimes import hold, release
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Task
from raymr.graph.adjacency import adjacency, is_loop
from raymr.graph.job import NAME, Graph, graph_job
from raymr.graph.jumps import Jumps, shares_by_name
from raymr.graph.vertices import as_pages, gather_edges, output, run_round
from raymr.io.graphs.options import WeightedEdgeOptions
from raymr.kernels.compiled import Array, Out, kernel, prefetch
from raymr.sparse.block import Block, row_offsets, rows_and_cols

U = np.uint64
# The out-degree of a number that is no node.
ABSENT = -1
# The shares of this many nodes fit the CPU's cache, which makes a round three times as fast.
WINDOW = 2**16
AHEAD = 48  # edges to prefetch
# A rank that is divided by less could overflow.
LEAST_DEGREE = 1e-300
NO_WEIGHTS = np.empty(0)


def pagerank(
    input: Annotated[object, "files of edges or lists"],
    *,
    damping: Annotated[float, "the chance of following an edge, and not jumping"] = 0.85,
    tolerance: Annotated[float, "stop once a round's changes add up to less than this"] = 1e-9,
    rounds: Annotated[int | None, "run exactly this many rounds instead"] = None,
    undirected: Annotated[bool, "take each edge both ways"] = False,
    top: Annotated[int | None, "give only the N highest, highest first"] = None,
    personalize: Annotated[
        str | Sequence[str] | Mapping[Any, float] | None,
        "jump only to these nodes, as A,B. In Python, also a dict of weights",
    ] = None,
    **options: Annotated[Any, WeightedEdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each node with its rank. The ranks add up to 1.

    A node with no way out passes its rank on as a jump does. With a `weight`, edges are followed in
    proportion to it, and repeated ones add up.

    Example: raymr pagerank links.txt --top 10
    """
    undirected = undirected or has_no_directions(input)
    require_whole(0, rounds=rounds)
    require_whole(1, top=top)
    if not (0 <= damping < 1 or (damping == 1 and rounds is not None)) or not tolerance > 0:
        raise InputError(
            Flag("damping"),
            " is from 0 up to 1, and ",
            Flag("tolerance"),
            " is above 0. With a damping of 1 the ranks may never settle, so that needs ",
            Flag("rounds"),
            ".",
        )
    if rounds is None:
        rounds = _most_rounds(damping, tolerance)
    else:
        tolerance = 0
    columns = {"node": NAME, "rank": pa.float64()}
    if top:
        columns["rounded"] = pa.float64()
    shares = {} if personalize is None else shares_by_name(personalize)
    ranks = graph_job(
        read_graph(input, WeightedEdgeOptions(**options), lone_nodes=True),
        columns,
        ["gather each node's incoming edges", "pass the ranks on in rounds"],
        partial(_plan_ranks, undirected, damping, rounds, tolerance, shares, bool(top)),
    )
    if not top:
        return ranks
    return ranks.sort(["rounded", in_key_order("node")], [True, False]).limit(top).drop("rounded")


def _most_rounds(damping: float, tolerance: float) -> int:
    """A cap on the rounds. Past it, only rounding error can keep the change above `tolerance`."""
    needed = (math.log(min(tolerance, 2)) - math.log(2)) / math.log(damping) if damping else 0
    return 2 + math.ceil(needed)


def _plan_ranks(
    undirected: bool,
    damping: float,
    rounds: int,
    tolerance: float,
    shares_of_jumps: dict[str, float],
    rounded: bool,
    graph: Graph,
    _sort: bool,
) -> list[Task]:
    """The nodes come in order anyway."""
    coordinator = graph.coordinator
    incoming = adjacency(graph, forward=undirected, backward=True)
    if not incoming:
        Jumps.of(graph, 1, shares_of_jumps)  # which refuses any name
        return []
    vertices, laid_out = gather_edges(
        coordinator, incoming, graph.nodes, _lay_out_links, coordinator.workers
    )
    links = laid_out["links"]
    hold(chain(*links))  # every round reads them

    partials = coordinator.route("count degrees", vertices.tasks(_count_sources, links), vertices)
    summing = vertices.tasks(_sum_degrees, laid_out["targets"], partials)
    counted = run_round(coordinator, "sum degrees", summing)
    degrees, count = counted["degrees"], counted.total("degrees")
    hold(chain(*degrees))  # every round reads them, and so does the result

    jumps = Jumps.of(graph, count, shares_of_jumps)
    starting = vertices.tasks(partial(_start_ranks, jumps), degrees)
    state = run_round(coordinator, "start ranks", starting)
    for number in range(1, rounds + 1):
        jumping = 1 - damping + damping * state.total("shares")
        step = partial(_update_ranks, damping, jumping, jumps)
        shares = as_pages(coordinator, state["shares"])
        tasks = vertices.tasks(step, links, degrees, state["ranks"], shared=shares)
        state = run_round(coordinator, f"round {number}", tasks)
        if state.total("ranks") < tolerance:
            break
    release(chain(*links))
    return vertices.tasks(partial(_list_ranks, rounded), degrees, state["ranks"])


def _lay_out_links(nodes: range, blocks: Iterable[Block]) -> Iterator[Labelled]:
    """The edges, grouped by their sources' windows. A loop only says that its node exists."""
    targets = np.zeros(len(nodes), bool)
    for block in gathered(blocks, memory() // 32):
        targets[block.rows - nodes.start] = True
        edges = block.to_batch()
        edges = edges[~is_loop(edges)]
        order, _ = group_rows(edges.numbers("col") // WINDOW, block.csr.shape[1] // WINDOW + 1)
        yield output("links", edges.take(order))
    yield output("targets", targets)


def _count_sources(nodes: range, links: Iterable[Batch]) -> Iterator[Batch]:
    """How many of these edges leave each node, or how much weight."""
    for edges in links:
        if "value" in edges.columns:
            sources = edges.numbers("col")
            groups, firsts = number_groups([sources])
            yield Batch(row=sources[firsts], degree=np.bincount(groups, edges.numbers("value")))
        else:
            sources = sort_integers(edges.numbers("col").copy())
            offsets = row_offsets(sources)
            yield Batch(row=sources[offsets[:-1]], degree=np.diff(offsets).astype(np.float64))


def _sum_degrees(nodes: range, targets: Fetched, partials: Iterable[Batch]) -> Iterator[Labelled]:
    """The output's `amount` is the number of nodes."""
    degrees = np.zeros(len(nodes))
    exists = targets[0].copy()
    for counts in partials:
        places = counts.numbers("row") - nodes.start
        np.add.at(degrees, places, counts.numbers("degree"))
        exists[places] = True
    if ((degrees > 0) & (degrees < LEAST_DEGREE)).any():
        raise InputError(
            f"The weights of one node's edges add up to less than {LEAST_DEGREE}, though not to 0. "
            "Multiply the weights by a large number."
        )
    yield output("degrees", np.where(exists, degrees, ABSENT), int(exists.sum()))


def _start_ranks(jumps: Jumps, nodes: range, degrees: Fetched) -> Iterator[Labelled]:
    return _output_ranks(jumps.among(nodes, degrees[0] != ABSENT), degrees[0], moved=0)


def _update_ranks(
    damping: float,
    jumping: float,
    jumps: Jumps,
    nodes: range,
    links: Iterable[Batch],
    out_degrees: Fetched,
    before: Fetched,
    shares: Fetched,
) -> Iterator[Labelled]:
    degrees = out_degrees[0]
    ranks = np.zeros(len(nodes))
    first = 0
    for page in map(concat, runs(shares, memory() // 8, lambda array: array.nbytes)):
        # Edges are in order only window by window, so the page's bounds are rounded outward.
        bounds = np.array([first, first + len(page) + WINDOW - 1]) // WINDOW * WINDOW
        for edges in links:
            targets, sources = rows_and_cols(edges)
            start, stop = (bisect_left(sources, bound) for bound in bounds)
            weights = edges.numbers("value")[start:stop] if "value" in edges.columns else NO_WEIGHTS
            _pull_shares(
                targets[start:stop], nodes.start, sources[start:stop], weights, first, page, ranks
            )
        first += len(page)
    ranks = damping * ranks + jumping * jumps.among(nodes, degrees != ABSENT)
    return _output_ranks(ranks, degrees, moved=np.abs(ranks - before[0]).sum())


def _output_ranks(ranks: Array, degrees: Array, moved: float) -> Iterator[Labelled]:
    """A share is rank / out-degree. The shares' `amount` is the total rank of dangling nodes."""
    yield output("ranks", ranks, moved)
    yield output(
        "shares", ranks / np.where(degrees > 0, degrees, 1), (ranks * (degrees == 0)).sum()
    )


def _list_ranks(rounded: bool, nodes: range, degrees: Fetched, ranks: Fetched) -> Iterator[Batch]:
    present = np.flatnonzero(degrees[0] != ABSENT)
    if not len(present):
        return
    rows = Batch(node=present + nodes.start, rank=ranks[0][present])
    if rounded:
        # Equal ranks differ in their last bits, by the order in which their shares were added.
        fractions, exponents = np.frexp(rows.numbers("rank"))
        rows = rows.replace(rounded=np.ldexp(fractions.round(11), exponents))
    yield rows


@kernel
def _pull_shares(
    targets: Array, top: int, sources: Array, weights: Array, first: int, page: Array, sums: Out
) -> None:
    for at in range(len(sources)):
        prefetch(page, sources[U(min(at + AHEAD, len(sources) - 1))] - first)
        if U(sources[at] - first) < U(len(page)):
            share = page[U(sources[at] - first)]
            sums[U(targets[at] - top)] += share * weights[at] if len(weights) else share
