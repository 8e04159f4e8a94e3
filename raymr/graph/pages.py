"""A column too long for one actor, in pages: batches of one column, `value`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import numpy as np

from raymr.columns.column import Column
from raymr.columns.gathering import gather
from raymr.columns.paged import Paged
from raymr.engine.chunks import concat, runs
from raymr.engine.context import memory
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Shard, Step, reduce_tasks
from raymr.kernels.compiled import Array


def gather_pages(
    coordinator: ShuffleCoordinator, name: str, shards: list[Shard], join: Step
) -> list[Shard]:
    """Join consecutive shards into as few pages as memory allows: one, on most graphs."""
    groups = runs(shards, coordinator.settings.memory_bytes // 3, lambda shard: shard.nbytes)
    return coordinator.run(name, reduce_tasks(groups, join))


def finder(pages: Fetched) -> Callable[[Array], Array]:
    """For a task that looks up many arrays of places. It joins the pages if they fit."""
    if pages.nbytes <= memory() // 4:
        return partial(gather, concat(page.numbers("value") for page in pages))
    return lambda places: look_up_numbers(pages, [places])[0]


def look_up_numbers(pages: Fetched, wanted: Sequence[Array]) -> list[Array]:
    return cast(list[Array], look_up(pages, wanted))


def look_up(pages: Fetched, wanted: Sequence[Array]) -> list[Column]:
    """The values at each array's places, for arrays that are not empty.

    Every page is fetched at most once.
    """
    starts = pages.starts
    if len(starts) == 1:
        values = pages[0].columns["value"]
        return [_at(values, places) for places in wanted]
    groupings = [Paged(starts, places) for places in wanted]
    found: list[list[Column]] = [[] for _ in wanted]
    for page in sorted({page for paged in groupings for page in paged.by_page}):
        values = pages[page].columns["value"]
        for paged, parts in zip(groupings, found, strict=True):
            if page in paged.by_page:
                parts.append(_at(values, paged.by_page[page] - starts[page]))
    return [
        concat(parts)[paged.way_back] if len(parts) > 1 else parts[0]
        for paged, parts in zip(groupings, found, strict=True)
    ]


def _at(values: Column, places: Array) -> Column:
    return gather(values, places) if isinstance(values, np.ndarray) else values[places]
