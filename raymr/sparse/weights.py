"""How many multiplications each stretch of a row block will take."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from raymr.engine.chunks import concat
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, reduce_tasks, then
from raymr.kernels.compiled import Array
from raymr.sparse.block import Block, row_offsets

SEGMENTS_PER_BLOCK, MAX_SEGMENTS_PER_BLOCK = 64, 4096
MAX_SEGMENT_WORK = 1_000_000
# One cell in this many is enough to spread the work.
SAMPLE_STEP, MIN_SAMPLED_CELLS = 7, 100_000

# Gives a bound on each left cell's work, for a kernel that need not read the whole row it meets.
MostWork = Callable[[Block], Array] | None


class Segment(NamedTuple):
    """Some whole rows of a row block."""

    start: int
    stop: int
    work: int


class Weights(NamedTuple):
    segments: list[Segment]
    partners: list[int]  # the right side's panels that have any of the rows wanted


def weigh(
    coordinator: ShuffleCoordinator,
    left: list[Shard],
    right: list[Shard],
    most_work: MostWork = None,
    exactly: bool = False,
) -> list[Weights]:
    """The weights of each of the left side's blocks, from a sample of its cells or `exactly`."""
    step = partial(_weigh_block, most_work, exactly)
    tasks = then(reduce_tasks([block] for block in left), step, right)
    return [shard.label for shard in coordinator.run("weigh rows", tasks)]


def cut_by_work(offsets: Array, work: Array, limit: int) -> tuple[Array, Array]:
    """Those of the rows' offsets that are about `limit` work apart, and the work before each."""
    before = np.append(0, np.cumsum(work))[offsets]
    chosen = np.append(row_offsets(before[:-1] // limit)[:-1], len(offsets) - 1)
    return offsets[chosen], before[chosen]


def _weigh_block(
    most_work: MostWork, exactly: bool, left: Fetched, right: Fetched
) -> Iterator[Labelled]:
    cells = concat(left)
    step = 1 if exactly or len(cells) <= MIN_SAMPLED_CELLS else SAMPLE_STEP
    sample = np.arange(0, len(cells) - step + 1, step)
    sample += np.random.default_rng(0).integers(step, size=len(sample))  # rows may have a pattern
    cols = cells.csr.indices.take(sample)
    sizes = np.zeros(len(sample), np.int64)
    partners = []
    for number, panel in enumerate(right):
        starts, ends = panel.spans(cols)
        sizes += ends - starts
        # Only a full look can rule a panel out.
        if (ends > starts).any() or np.not_equal(*panel.spans(cells.csr.indices)).any():
            partners.append(number)
    if most_work:
        sizes = np.minimum(sizes, len(right) * most_work(cells)[sample])
    work = np.ones(len(cells), np.int64)
    work[sample] += step * sizes
    total = int(work.sum())
    limit = min(total // SEGMENTS_PER_BLOCK + 1, MAX_SEGMENT_WORK)
    offsets, before = cut_by_work(
        cells.csr.indptr, work, max(limit, total // MAX_SEGMENTS_PER_BLOCK)
    )
    spans = zip(pairwise(offsets.tolist()), np.diff(before).tolist(), strict=True)
    yield Labelled(
        Weights([Segment(start, stop, amount) for (start, stop), amount in spans], partners)
    )
