"""Sampling chunks, to cut them into ranges of equal size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from raymr.base.units import KB
from raymr.engine.chunks import concat, stored
from raymr.engine.shuffle.partitioners import Order
from raymr.engine.task import Labelled, Shard

SAMPLES_PER_CHUNK = 128
# The driver holds every sample, and each task gets the bounds that are chosen from them.
MAX_SAMPLE_BYTES = 128 * KB

# Gives a chunk without the columns that an order does not look at.
KeysOf = Callable[[Any], Any]


def sampled(chunks: Iterable[Any], keys_of: KeysOf | None = None) -> Iterator[Labelled]:
    """Label chunks with a seeded sample of their rows."""

    def labelled(chunk: Any) -> Labelled:
        return Labelled(sample_of(keys_of(chunk) if keys_of else chunk), chunk)

    return map(labelled, stored(chunks))


def sample_of(chunk: Any) -> Any:
    """It is empty if the rows are too large to serve as bounds."""
    count = min(SAMPLES_PER_CHUNK, len(chunk) // 16 + 1)
    rows = np.random.default_rng(len(chunk)).integers(len(chunk), size=count)
    rows = rows[: MAX_SAMPLE_BYTES * len(chunk) // max(chunk.nbytes, 1)]
    while len(sample := chunk.take(rows)) and sample.nbytes > MAX_SAMPLE_BYTES:
        rows = rows[: len(rows) // 2]
    return sample


def are_mingled(samples: Sequence[Any], order: Order) -> bool:
    """Whether these samples cover the same range, so that each may speak for the whole input."""
    if not all(map(len, samples)):
        return False
    owners = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    changes = np.count_nonzero(np.diff(owners[order.argsort(concat(samples))]))
    return 4 * int(changes) > len(owners)


def quantiles(shards: Sequence[Shard], order: Order, count: int) -> Any:
    """The sample rows that cut `sampled` shards into `count` ranges of equal size.

    Without any there is one range, which a sort then merges from disk.
    """
    if not (known := [shard for shard in shards if len(shard.label)]):
        return shards[0].label
    sample = concat(shard.label for shard in known)
    weights = np.concatenate([np.full(len(s.label), s.nbytes / len(s.label)) for s in known])
    ranked = order.argsort(sample)
    below = np.cumsum(weights[ranked])
    cuts = np.searchsorted(below, below[-1] * np.arange(1, count) / count)
    return sample.take(ranked[np.unique(cuts)])
