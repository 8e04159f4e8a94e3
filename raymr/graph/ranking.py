"""Renumbering names by their rank in key order, so that sorting numbers sorts names."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by, in_key_order
from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Shard, Task, counting_tasks, reduce_tasks, then
from raymr.graph.pages import by_place, gather_pages, in_place_order, look_up

BY_NAME = by(in_key_order("name"))


def rank_names(
    coordinator: ShuffleCoordinator, edges: list[Task], pages: list[Shard]
) -> tuple[list[Task], list[Shard]]:
    """The edges with ranks for numbers, and pages of the names by rank."""
    tasks = counting_tasks([[page] for page in pages], _with_places)
    tasks = counting_tasks(
        RangeShuffle(coordinator, BY_NAME).of_tasks("sort names", tasks), _ranked
    )
    places = by_place(coordinator, sum(page.rows for page in pages))
    replies, ranked_pages = coordinator.route_through("rank names", tasks, places, _replying)
    ranks = coordinator.run("collect ranks", reduce_tasks(replies, _ranks_from))
    table = gather_pages(coordinator, "gather ranks", ranks, lambda chunks: [concat(chunks)])
    edges = then(edges, _renumber, table)
    return edges, ranked_pages


def _with_places(start: int, pages: Iterable[Batch]) -> Iterator[Batch]:
    page = concat(pages)
    yield page.replace(place=np.arange(start, start + len(page), dtype=np.int32))


def _ranked(start: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    names = BY_NAME.sort(concat(chunks))
    yield names.replace(rank=np.arange(start, start + len(names), dtype=np.int32))


def _replying(replier: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, partial(_reply_ranks, replier))


def _reply_ranks(replier: Mapper, chunks: Iterable[Batch]) -> Iterator[Any]:
    for names in chunks:
        yield from replier([Batch(place=names.place, rank=names.rank)])
        yield Batch(name=names.name)


def _ranks_from(replies: Fetched) -> Iterator[Batch]:
    yield Batch(value=in_place_order(replies, "rank"))


def _renumber(chunks: Iterable[Batch], ranks: Fetched) -> Iterator[Batch]:
    for edges in chunks:
        row, col = look_up(ranks, [edges.row, edges.col])
        yield Batch(row=row, col=col)
