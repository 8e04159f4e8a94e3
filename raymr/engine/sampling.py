"""Sampling chunks, to cut them into ranges of equal size."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from raymr.engine.chunks import concat, stored
from raymr.engine.partitioners import Order
from raymr.engine.task import Labelled, Shard

SAMPLES_PER_CHUNK = 128


def sampled(chunks: Iterable[Any]) -> Iterator[Labelled]:
    """Label chunks with a seeded sample of their rows."""
    for chunk in stored(chunks):
        yield Labelled(sample_of(chunk), chunk)


def sample_of(chunk: Any) -> Any:
    count = min(SAMPLES_PER_CHUNK, len(chunk) // 16 + 1)
    return chunk.take(np.random.default_rng(len(chunk)).integers(len(chunk), size=count))


def are_mingled(samples: Sequence[Any], order: Order) -> bool:
    """Whether these samples cover the same range, so that each may speak for the whole input."""
    owners = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    changes = np.count_nonzero(np.diff(owners[order.argsort(concat(samples))]))
    return 4 * int(changes) > len(owners)


def quantiles(shards: Sequence[Shard], order: Order, count: int) -> Any:
    """The sample rows that cut `sampled` shards into `count` ranges of equal size."""
    sample = concat(shard.label for shard in shards)
    weights = np.concatenate([np.full(len(s.label), s.nbytes / len(s.label)) for s in shards])
    ranked = order.argsort(sample)
    below = np.cumsum(weights[ranked])
    cuts = np.searchsorted(below, below[-1] * np.arange(1, count) / count)
    return sample.take(ranked[np.unique(cuts)])
