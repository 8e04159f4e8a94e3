"""Sampling chunks, to cut them into ranges of equal size."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from raymr.base.units import KB
from raymr.engine.chunks import concat, stored
from raymr.engine.shuffle.partitioners import Order
from raymr.engine.task import C, Labelled, Shard

SAMPLES_PER_CHUNK = 128
# The driver holds every sample, and each task gets the bounds that are chosen from them.
MAX_SAMPLE_BYTES = 128 * KB


def label_with_samples(
    chunks: Iterable[C], keys_of: Callable[[C], C] | None = None
) -> Iterator[Labelled]:
    """Label chunks with a seeded sample of their rows, or of the columns that `keys_of` keeps."""

    def label_with_sample(chunk: C) -> Labelled:
        return Labelled(sample_of(keys_of(chunk) if keys_of else chunk), chunk)

    return map(label_with_sample, stored(chunks))


def sample_of(chunk: C) -> C:
    """It is empty if the rows are too large to serve as bounds."""
    count = min(SAMPLES_PER_CHUNK, len(chunk) // 16 + 1)
    rows = np.random.default_rng(len(chunk)).integers(len(chunk), size=count)
    rows = rows[: MAX_SAMPLE_BYTES * len(chunk) // max(chunk.nbytes, 1)]
    sample = chunk.take(rows)
    while len(sample) and sample.nbytes > MAX_SAMPLE_BYTES:
        rows = rows[: len(rows) // 2]
        sample = chunk.take(rows)
    return sample


def samples_overlap(samples: Sequence[C], order: Order[C]) -> bool:
    """Whether these samples cover the same range, so that each may speak for the whole input."""
    if not all(map(len, samples)):
        return False
    owners = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    changes = np.count_nonzero(np.diff(owners[order.argsort(concat(samples))]))
    return 4 * int(changes) > len(owners)


def quantiles(shards: Sequence[Shard], order: Order[C], count: int) -> C:
    """The sample rows that cut `sampled` shards into `count` ranges of equal size.

    Without any there is one range, which a sort then merges from disk.
    """
    known = [shard for shard in shards if len(shard.label)]
    if not known:
        return shards[0].label
    sample = concat(shard.label for shard in known)
    weights = np.concatenate([np.full(len(s.label), s.nbytes / len(s.label)) for s in known])
    ranked = order.argsort(sample)
    below = np.cumsum(weights[ranked])
    cuts = np.searchsorted(below, below[-1] * np.arange(1, count) / count)
    return sample.take(ranked[np.unique(cuts)])
