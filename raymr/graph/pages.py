"""A column too long for one actor, in pages: batches of one column, `value`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from raymr.columns.batch import Batch, Column
from raymr.columns.paged import Paged
from raymr.engine.chunks import concat, runs
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Shard, Step, reduce_tasks
from raymr.kernels.compiled import Array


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
) -> list[Shard]:
    """Join consecutive shards into as few pages as memory allows: one, on most graphs."""
    groups = runs(shards, coordinator.settings.memory_bytes // 3, lambda shard: shard.nbytes)
    return hold(coordinator.run(name, reduce_tasks(groups, join)))


def look_up(pages: Fetched, wanted: Sequence[Array]) -> list[Column]:
    """The values at each array's places, for arrays that are not empty.

    Every page is fetched at most once.
    """
    if len(starts := pages.starts) == 1:
        values = pages[0].value
        return [values[places] for places in wanted]
    groupings = [Paged(starts, places) for places in wanted]
    found: list[list[Column]] = [[] for _ in wanted]
    for page in sorted({page for paged in groupings for page in paged.by_page}):
        values = pages[page].value
        for paged, parts in zip(groupings, found, strict=True):
            if page in paged.by_page:
                parts.append(values[paged.by_page[page] - starts[page]])
    return [
        concat(parts)[paged.way_back] if len(parts) > 1 else parts[0]
        for paged, parts in zip(groupings, found, strict=True)
    ]
