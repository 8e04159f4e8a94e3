"""Renumbering names by their rank in key order, so that sorting numbers sorts names."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by, in_key_order
from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, counting_tasks, reduce_tasks, rows_of, then
from raymr.graph.pages import gather_pages, look_up_numbers
from raymr.kernels.compiled import Array
from raymr.sparse.block import rows_and_cols, with_ends

BY_NAME = by(in_key_order("name"))


@dataclass(frozen=True)
class ByPlace:
    """Partitions of `size` consecutive places. A name's place is its number before ranking."""

    size: int
    count: int

    @classmethod
    def covering(cls, coordinator: ShuffleCoordinator, places: int) -> "ByPlace":
        size = max(1, math.ceil(places / coordinator.sizes.partition_count(8 * places)))
        return cls(size, max(1, math.ceil(places / size)))

    def __call__(self, chunk: Batch) -> Array:
        return chunk.numbers("place") // self.size


def rank_names(
    coordinator: ShuffleCoordinator, edges: list[Task], pages: list[Shard]
) -> tuple[list[Task], list[Shard]]:
    """The edges with ranks for numbers, and pages of the names by rank."""
    placed = counting_tasks([[page] for page in pages], _add_places)
    ranges = RangeShuffle(coordinator, BY_NAME).of_tasks("sort names", placed)
    ranked = counting_tasks(ranges, _add_ranks)
    by_place = ByPlace.covering(coordinator, rows_of(pages))
    replies, ranked_pages = coordinator.route_through("rank names", ranked, by_place, _fuse_replies)
    ranks = coordinator.run("collect ranks", reduce_tasks(replies, _collect_ranks))
    table = gather_pages(coordinator, "gather ranks", ranks, lambda chunks: [concat(chunks)])
    return then(edges, _renumber, table), ranked_pages


def _add_places(start: int, pages: Iterable[Batch]) -> Iterator[Batch]:
    page = concat(pages)
    yield page.replace(place=np.arange(start, start + len(page), dtype=np.int32))


def _add_ranks(start: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    names = BY_NAME.sort(concat(chunks))
    yield names.replace(rank=np.arange(start, start + len(names), dtype=np.int32))


def _fuse_replies(replier: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, partial(_reply_ranks, replier))


def _reply_ranks(replier: Mapper, chunks: Iterable[Batch]) -> Iterator[Labelled | Batch]:
    for names in chunks:
        yield from replier([names.pick(["place", "rank"])])
        yield names.pick(["name"])


def _collect_ranks(chunks: Iterable[Batch]) -> Iterator[Batch]:
    """A partition's replies fill a range of places without gaps."""
    replies = concat(chunks)
    places, ranks = replies.numbers("place"), replies.numbers("rank")
    in_order = np.empty_like(ranks)
    in_order[places - places.min()] = ranks
    yield Batch(value=in_order)


def _renumber(chunks: Iterable[Batch], ranks: Fetched) -> Iterator[Batch]:
    for edges in chunks:
        row, col = look_up_numbers(ranks, rows_and_cols(edges))
        yield with_ends(edges, row, col)
