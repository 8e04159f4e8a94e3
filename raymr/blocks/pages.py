"""A column too long for one actor, in pages: filling it by place, and looking values up in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from raymr.columns.batch import Batch, Column
from raymr.columns.sort_key import search_numbers
from raymr.engine.chunks import concat, runs
from raymr.engine.compiled import Array
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.partitioners import group_rows
from raymr.engine.reducer import Fetched
from raymr.engine.task import Shard, Step, keep, reduce_tasks


class Pages(NamedTuple):
    """Batches of one `value` column, and the place at which each starts."""

    shards: list[Shard]
    starts: Array


@dataclass(frozen=True)
class ByPlace:
    """Partitions of `size` consecutive places."""

    size: int
    count: int

    def __call__(self, chunk: Batch) -> Array:
        return chunk.place // self.size


def by_place(coordinator: ShuffleCoordinator, places: int) -> ByPlace:
    """The size is even, so that an edge's two ends stay together."""
    size = 2 * max(1, -(-places // (2 * coordinator.sizes.partition_count(8 * places))))
    return ByPlace(size, max(1, -(-places // size)))


def in_place_order(replies: Fetched, column: str) -> Array:
    """A partition's replies fill a range of places without gaps."""
    whole = concat(replies)
    values = np.empty_like(whole.columns[column])
    values[whole.place - whole.place.min()] = whole.columns[column]
    return values


def gather_pages(
    coordinator: ShuffleCoordinator, name: str, shards: list[Shard], join: Step
) -> Pages:
    """Join consecutive shards into as few pages as memory allows: one, on most graphs."""
    groups = runs(shards, coordinator.settings.memory_bytes // 3, lambda shard: shard.nbytes)
    pages = keep(coordinator.run(name, reduce_tasks(groups, join)))
    return Pages(pages, np.cumsum([0] + [page.rows for page in pages[:-1]]))


class Paged:
    """Places, grouped by the page that each is on."""

    def __init__(self, starts: Array, places: Array) -> None:
        self._places = places
        self._order, self._cuts = group_rows(search_numbers(starts[1:], places), len(starts))
        self.pages: list[int] = np.flatnonzero(np.diff(self._cuts)).tolist()

    def places(self, page: int) -> Array:
        return self._places.take(self._order[self._cuts[page] : self._cuts[page + 1]])

    def way_back(self) -> Array:
        """Where each place comes, with all the pages' places end to end."""
        back = np.empty_like(self._order)
        back[self._order] = np.arange(len(back), dtype=back.dtype)
        return back


def look_up(starts: Array, pages: Any, wanted: Sequence[Array]) -> list[Column]:
    """The values at each array's places, for arrays that are not empty.

    Every page is fetched at most once.
    """
    if len(starts) == 1:
        values = pages[0].value
        return [values[places] for places in wanted]
    groupings = [Paged(starts, places) for places in wanted]
    found: list[list[Column]] = [[] for _ in wanted]
    for page in sorted({page for paged in groupings for page in paged.pages}):
        values = pages[page].value
        for paged, parts in zip(groupings, found, strict=True):
            if len(places := paged.places(page)):
                parts.append(values[places - starts[page]])
    return [
        concat(parts)[paged.way_back()] if len(parts) > 1 else parts[0]
        for paged, parts in zip(groupings, found, strict=True)
    ]
