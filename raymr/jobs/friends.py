"""Common friends: A·Aᵀ, keeping the names in the middle. Pairs are never shuffled."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.wording import worded
from raymr.columns.batch import Batch
from raymr.columns.lists import Lists
from raymr.columns.sort_key import by, descending
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import read_edges
from raymr.engine.chunks import concat
from raymr.engine.context import current
from raymr.engine.task import Task, then
from raymr.graph.adjacency import (
    count_repeats,
    edges_of,
    loopless,
    pair_words,
    sorted_distinct,
)
from raymr.graph.job import NAME, NAMES, NUMBER, Graph, graph_job
from raymr.io.graphs.options import EdgeOptions
from raymr.kernels.compiled import Array, Out, kernel
from raymr.plan.rows import count_rows
from raymr.sparse.bands import best_pairing
from raymr.sparse.block import row_offsets
from raymr.sparse.panels import Panel, row_blocks
from raymr.sparse.product import Product, products

log = logging.getLogger("raymr")

# A link's value says that the row's person lists the other, is listed by the other, or both.
LISTS, LISTED = 1, 2
BEST_FIRST = by("a", descending("n"), "b")


def friends(
    input: Annotated[Any, "files of lists or edges"],
    *,
    undirected: Annotated[bool, "make each entry mutual first"] = False,
    pairs: Annotated[
        Literal["all", "friends", "strangers"], "friends are pairs where either lists the other"
    ] = "all",
    sizes: Annotated[bool, "give the number of shared friends, not their names"] = False,
    min: Annotated[int, "keep pairs that share at least this many"] = 1,
    recommend: Annotated[
        int | None, "give each person the N strangers with most friends in common"
    ] = None,
    max_degree: Annotated[int | None, "leave out shared friends that over N people list"] = None,
    **options: Annotated[Any, EdgeOptions],
) -> Dataset:
    """Each pair of people with friends in common, and those friends.

    Example: raymr friends lists.txt --recommend 10
    """
    require_at_least(0, min=min, max_degree=max_degree)
    require_at_least(1, recommend=recommend)
    if pairs not in ("all", "friends", "strangers") or (recommend and pairs == "friends"):
        raise InputError("--pairs is all, friends or strangers, and --recommend takes strangers.")
    wanted = Wanted("strangers" if recommend else pairs, min, not (sizes or recommend), recommend)

    def plan(wanted: Wanted, graph: Graph, sort: bool) -> list[Task]:
        coordinator = graph.coordinator
        edges = then(loopless(graph).edges, both_ways)
        tidy = partial(merge_links, undirected, max_degree)
        links = row_blocks(coordinator, "route edges", edges, graph.nodes, tidy)
        if links and not undirected and not coordinator.stats.tally.totals["mutual links"]:
            log.info(worded("No entry is mutual. If each is given once, pass --undirected."))
        pairing = best_pairing(coordinator, links, links, who_lists)
        if recommend:
            return pairing.tasks(wanted.recommendations)
        tasks = pairing.tasks(wanted.shared)
        return pairing.in_order(tasks, by("a", "b")) if sort else tasks

    columns = {"a": NAME, "b": NAME} | ({"shared": NAMES} if wanted.names else {"n": NUMBER})
    return graph_job(
        read_edges(input, weights=False, **options),
        {"person": NAME, "stranger": NAME, "n": NUMBER} if recommend else columns,
        ["cut the lists into blocks", "meet those who list the same people"],
        partial(plan, wanted),
        counts=lambda graph: then(plan(replace(wanted, names=False), graph, False), count_rows),
        compares_names=True,
    )


def both_ways(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        yield edges.replace(mirror=np.zeros(len(edges), bool))
        yield Batch(row=edges.col, col=edges.row, mirror=np.ones(len(edges), bool))


def merge_links(undirected: bool, max_degree: int | None, edges: Batch) -> Batch:
    """One link for each person and each other person whom they list or are listed by."""
    words = sorted_distinct(pair_words(edges.row, edges.col) | edges.mirror)
    mirrors = words & 1
    count_repeats(np.count_nonzero(~edges.mirror) - np.count_nonzero(mirrors == 0))
    offsets = row_offsets(words >> 1)
    lists, listed = mirrors[offsets[:-1]] == 0, mirrors[offsets[1:] - 1] == 1
    ways = np.uint8(LISTS) * lists | np.uint8(LISTED) * listed
    current().tally.totals["mutual links"] += len(words) - len(ways)
    links = edges_of(words[offsets[:-1]]).replace(value=ways | (LISTS | LISTED) * undirected)
    if max_degree is not None:  # ignore the links to anyone whom too many people list
        rows = row_offsets(links.row)
        degrees = np.add.reduceat(links.value & LISTED > 0, rows[:-1], dtype=np.int64)
        links.value[np.repeat(degrees > max_degree, np.diff(rows))] &= LISTS
    return links


def who_lists(links: Batch) -> Batch:
    return links.pick(["row", "col"])[links.value & LISTED > 0]


@dataclass(frozen=True)
class Wanted:
    pairs: str
    least: int
    names: bool
    best: int | None

    def shared(self, links: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
        lists = links[links.value & LISTS > 0]
        linked = None if self.pairs == "all" else pair_words(links.row, links.col)
        for panel in panels if len(lists) else ():
            for product in products(lists, panel, upper=not self.best):
                yield self._pairs_of(product, linked)

    def recommendations(self, links: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
        """The best overall are among the best of each panel."""
        if candidates := [
            self._best(pairs[pairs.a != pairs.b]) for pairs in self.shared(links, panels)
        ]:
            best = self._best(concat(candidates))
            yield Batch(person=best.a, stranger=best.b, n=best.n)

    def _pairs_of(self, product: Product, linked: Array | None) -> Batch:
        rows, cols, cell_of, left, starts, ends = product
        sizes = np.bincount(cell_of, minlength=len(rows))
        if self.names:
            shared = Lists(np.empty(len(cell_of), np.int32), np.zeros(len(rows) + 1, np.int64))
            _list_middles(left.col, starts, ends, cell_of, sizes, shared.items, shared.offsets)
            pairs = Batch(a=rows, b=cols, shared=shared)
        else:
            pairs = Batch(a=rows, b=cols, n=sizes)
        if self.pairs == "all" and self.least <= 1:
            return pairs
        keep = sizes >= self.least
        if linked is not None:
            words = pair_words(rows, cols)
            are_friends = linked.take(np.searchsorted(linked, words), mode="clip") == words
            keep &= are_friends == (self.pairs == "friends")
        return pairs[keep]

    def _best(self, pairs: Batch) -> Batch:
        assert self.best
        pairs = BEST_FIRST.sort(pairs)
        return pairs[np.arange(len(pairs)) - np.searchsorted(pairs.a, pairs.a) < self.best]


@kernel
def _list_middles(
    middles: Array,
    starts: Array,
    ends: Array,
    cell_of: Array,
    sizes: Array,
    items: Out,
    offsets: Out,
) -> None:
    """Each offset starts one list early, and is moved to its place as that list fills."""
    total = 0
    for cell in range(len(sizes)):
        offsets[cell + 1], total = total, total + sizes[cell]
    done = 0
    for at in range(len(middles)):
        for _ in range(ends[at] - starts[at]):
            slot = np.uint64(cell_of[np.uint64(done)] + 1)
            items[np.uint64(offsets[slot])] = middles[at]
            offsets[slot] += 1
            done += 1
