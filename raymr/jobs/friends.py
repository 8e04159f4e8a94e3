"""Common friends: A·Aᵀ, keeping the names in the middle. Pairs are never shuffled."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.columns.batch import Batch
from raymr.columns.lists import Lists
from raymr.columns.sort_key import by, descending
from raymr.dataset.dataset import Dataset
from raymr.dataset.edge_inputs import has_no_directions, read_edges
from raymr.engine.chunks import concat
from raymr.engine.context import current
from raymr.engine.task import Task, then
from raymr.graph.adjacency import (
    count_repeats,
    edges_of,
    pair_words,
    reverse_edges,
    sorted_distinct,
    without_loops,
)
from raymr.graph.job import NAME, NAMES, NUMBER, Graph, graph_job
from raymr.io.graphs.options import EdgeOptions
from raymr.kernels.compiled import Array, Out, kernel
from raymr.plan.rows import count_rows
from raymr.sparse.bands import best_pairing
from raymr.sparse.block import row_offsets, rows_and_cols
from raymr.sparse.panels import Panel, row_blocks
from raymr.sparse.product import Product, products

log = logging.getLogger("raymr")

# A link's value says that the row's person lists the other, is listed by the other, or both.
LISTS, LISTED = 1, 2
BEST_FIRST = by("a", descending("n"), "b")


def friends(
    input: Annotated[object, "files of lists or edges"],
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
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """Each pair of people with friends in common, and those friends.

    Example: raymr friends lists.txt --recommend 10
    """
    undirected = undirected or has_no_directions(input)
    require_at_least(0, min=min, max_degree=max_degree)
    require_at_least(1, recommend=recommend)
    if pairs not in ("all", "friends", "strangers") or (recommend and pairs == "friends"):
        raise InputError(
            Flag("pairs"),
            " is all, friends or strangers, and ",
            Flag("recommend"),
            " takes strangers.",
        )
    wanted = Wanted("strangers" if recommend else pairs, min, not (sizes or recommend), recommend)
    return graph_job(
        read_edges(input, weights=False, **options),
        wanted.columns,
        ["cut the lists into blocks", "meet those who list the same people"],
        partial(_plan_rows, undirected, max_degree, wanted),
        counts=partial(_plan_count, undirected, max_degree, wanted),
        compares_names=True,
    )


def _plan_rows(
    undirected: bool, max_degree: int | None, wanted: "Wanted", graph: Graph, sort: bool
) -> list[Task]:
    coordinator = graph.coordinator
    edges = then(without_loops(graph).edges, _add_mirrors)
    tidy = partial(_merge_links, undirected, max_degree)
    links = row_blocks(coordinator, "route edges", edges, graph.nodes, tidy)
    if links and not undirected and not coordinator.stats.tally.finding(MutualLinks).count:
        hint = "No entry is mutual. If each is given once, pass "
        log.info(Message(hint, Flag("undirected", True), "."))
    pairing = best_pairing(coordinator, links, links, _select_listed)
    if wanted.best:
        return pairing.tasks(wanted.recommendations)
    tasks = pairing.tasks(wanted.shared)
    return pairing.in_order(tasks, by("a", "b")) if sort else tasks


def _plan_count(
    undirected: bool, max_degree: int | None, wanted: "Wanted", graph: Graph
) -> list[Task]:
    rows = _plan_rows(undirected, max_degree, replace(wanted, names=False), graph, sort=False)
    return then(rows, count_rows)


@dataclass
class MutualLinks:
    count: int = 0

    def add(self, other: "MutualLinks") -> None:
        self.count += other.count


def _add_mirrors(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        yield edges.replace(mirror=np.zeros(len(edges), bool))
        yield reverse_edges(edges).replace(mirror=np.ones(len(edges), bool))


def _merge_links(undirected: bool, max_degree: int | None, edges: Batch) -> Batch:
    """One link for each person and each other person whom they list or are listed by."""
    is_mirror = edges.numbers("mirror")
    words = sorted_distinct(pair_words(*rows_and_cols(edges)) | is_mirror)
    mirrors = words & 1
    count_repeats(np.count_nonzero(~is_mirror) - np.count_nonzero(mirrors == 0))
    offsets = row_offsets(words >> 1)
    lists, listed = mirrors[offsets[:-1]] == 0, mirrors[offsets[1:] - 1] == 1
    ways = np.uint8(LISTS) * lists | np.uint8(LISTED) * listed
    current().tally.finding(MutualLinks).count += len(words) - len(ways)
    if undirected:
        ways[:] = LISTS | LISTED
    links = edges_of(words[offsets[:-1]])
    if max_degree is not None:  # ignore the links to anyone whom too many people list
        rows = row_offsets(links.numbers("row"))
        degrees = np.add.reduceat(ways & LISTED > 0, rows[:-1], dtype=np.int64)
        ways[np.repeat(degrees > max_degree, np.diff(rows))] &= LISTS
    return links.replace(value=ways)


def _select_listed(links: Batch) -> Batch:
    """Each person's row then has those who list them."""
    return links.pick(["row", "col"])[links.numbers("value") & LISTED > 0]


@dataclass(frozen=True)
class Wanted:
    """Which pairs the result has, and what it says of each."""

    pairs: str
    least: int  # shared friends
    names: bool  # of the shared friends, instead of their number
    best: int | None  # how many strangers to recommend to each person

    @property
    def columns(self) -> dict[str, pa.DataType]:
        if self.best:
            return {"person": NAME, "stranger": NAME, "n": NUMBER}
        if self.names:
            return {"a": NAME, "b": NAME, "shared": NAMES}
        return {"a": NAME, "b": NAME, "n": NUMBER}

    def shared(self, links: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
        lists = links[links.numbers("value") & LISTS > 0]
        if not len(lists):
            return
        linked = None if self.pairs == "all" else pair_words(*rows_and_cols(links))
        for panel in panels:
            for product in products(lists, panel, upper=not self.best):
                yield self._pairs_of(product, linked)

    def recommendations(self, links: Batch, panels: Iterable[Panel]) -> Iterator[Batch]:
        """The best overall are among the best of each panel."""
        candidates = [
            self._keep_best(pairs[pairs.numbers("a") != pairs.numbers("b")])
            for pairs in self.shared(links, panels)
        ]
        if candidates:
            best = self._keep_best(concat(candidates))
            yield Batch(person=best.numbers("a"), stranger=best.numbers("b"), n=best.numbers("n"))

    def _pairs_of(self, product: Product, linked: Array | None) -> Batch:
        rows, cols, cell_of, left, starts, ends = product
        sizes = np.bincount(cell_of, minlength=len(rows))
        if self.names:
            shared = np.empty(len(cell_of), np.int32)
            offsets = np.zeros(len(rows) + 1, np.int64)
            _list_middles(left.numbers("col"), starts, ends, cell_of, sizes, shared, offsets)
            pairs = Batch(a=rows, b=cols, shared=Lists[Array](shared, offsets))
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

    def _keep_best(self, pairs: Batch) -> Batch:
        assert self.best
        pairs = BEST_FIRST.sort(pairs)
        people = pairs.numbers("a")
        return pairs[np.arange(len(pairs)) - np.searchsorted(people, people) < self.best]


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
        offsets[cell + 1] = total
        total += sizes[cell]
    done = 0
    for at in range(len(middles)):
        for _ in range(ends[at] - starts[at]):
            slot = np.uint64(cell_of[np.uint64(done)] + 1)
            items[np.uint64(offsets[slot])] = middles[at]
            offsets[slot] += 1
            done += 1
