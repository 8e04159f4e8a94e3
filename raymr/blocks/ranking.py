"""Renumbering names by their rank in key order, so that sorting numbers sorts names."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from raymr.blocks.pages import by_place, gather_pages, in_place_order, look_up
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by, in_key_order
from raymr.engine.chunks import concat
from raymr.engine.compiled import Array
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.mapper import Mapper
from raymr.engine.ranges import RangeShuffle
from raymr.engine.reducer import Reducer
from raymr.engine.task import Shard, Task, counting_tasks, reduce_tasks, then

BY_NAME = by(in_key_order("name"))


def rank_names(
    coordinator: ShuffleCoordinator, edges: list[Task], pages: list[Shard]
) -> tuple[list[Task], list[Shard]]:
    """The edges with ranks for numbers, and pages of the names by rank."""
    tasks = counting_tasks([[page] for page in pages], _with_places)
    tasks = counting_tasks(
        RangeShuffle(coordinator, BY_NAME).of_tasks("sort names", tasks), _ranked
    )
    replier = coordinator.mapper(tasks, by_place(coordinator, sum(page.rows for page in pages)))
    shards = coordinator.run("rank names", then(tasks, partial(_reply_ranks, replier)))
    replies = coordinator.by_partition([s for s in shards if s.label], replier.partitioner.count)
    ranks = coordinator.run("collect ranks", reduce_tasks(replies, _ranks_from))
    table = gather_pages(coordinator, "gather ranks", ranks, lambda chunks: [concat(chunks)])
    edges = then(edges, partial(_renumber, table.starts), table.shards)
    return edges, [shard for shard in shards if not shard.label]


def _with_places(start: int, pages: Iterable[Batch]) -> Iterator[Batch]:
    page = concat(pages)
    yield page.replace(place=np.arange(start, start + len(page), dtype=np.int32))


def _ranked(start: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    names = BY_NAME.sort(concat(chunks))
    yield names.replace(rank=np.arange(start, start + len(names), dtype=np.int32))


def _reply_ranks(replier: Mapper, chunks: Iterable[Batch]) -> Iterator[Any]:
    for names in chunks:
        yield from replier([Batch(place=names.place, rank=names.rank)])
        yield Batch(name=names.name)


def _ranks_from(replies: Reducer) -> Iterator[Batch]:
    yield Batch(value=in_place_order(replies, "rank"))


def _renumber(starts: Array, chunks: Iterable[Batch], ranks: Reducer) -> Iterator[Batch]:
    for edges in chunks:
        row, col = look_up(starts, ranks, [edges.row, edges.col])
        yield Batch(row=row, col=col)
