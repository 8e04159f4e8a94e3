"""The most frequent keys."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch, by
from raymr.columns.key_table import NO_WEIGHTS, KeyTable
from raymr.dataset.dataset import Dataset
from raymr.dataset.recipe import reading
from raymr.engine.context import MAX_HOT_KEYS, current
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.mapper import concat
from raymr.engine.reducer import Reducer
from raymr.engine.settings import require_at_least
from raymr.engine.task import Task, reduce_tasks
from raymr.io.formats import Form
from raymr.io.key_files import KeyOptions, key_reader
from raymr.io.source import Paths, Source

BEST_FIRST = by("-count", "key")
FORM = Form(pa.schema({"key": pa.large_string(), "count": pa.int64()}))


def topk(
    input: Annotated[Paths, "files with one key a line"],
    k: Annotated[int, "how many keys; 0 gives all"] = 10,
    **options: Annotated[Any, KeyOptions],
) -> Dataset:
    """The k most frequent keys and their counts, exactly.

    Equal keys meet in one partition, so the k best overall are among the partitions' k best.

    Example: raymr topk access.log -k 20 --regex '"GET (\\S+)'
    """
    require_at_least(0, k=k)
    chosen = KeyOptions(**options)
    keys, recipe = reading(Source(input, partial(key_reader, chosen), chosen), "keys")

    def plan(coordinator: ShuffleCoordinator) -> list[Task]:
        partitions = coordinator.shuffle("read", keys(coordinator), key_words, KeyCounter)
        candidates = reduce_tasks(partitions, partial(best_of_partition, k))
        return first_rows(k, coordinator.sort("count", candidates, BEST_FIRST))

    steps = "count keys while that shrinks them", "shuffle by key", "count", "merge the best"
    return Dataset(plan, recipe.then(*steps), FORM)


class KeyCounter(KeyTable):
    """Takes batches of keys, with or without counts."""

    def add(self, chunk: Batch) -> None:  # type: ignore[override]
        super().add(chunk.key, chunk.columns.get("count", NO_WEIGHTS))

    def result(self) -> Batch:
        return Batch(key=self.keys, count=self.counts)


def key_words(batch: Batch) -> Any:
    return batch.key.words


def best_of_partition(k: int, shards: Reducer) -> Iterator[Batch]:
    counter = KeyCounter(expected=shards.rows // 2)
    for batch in shards:
        counter.add(batch)
    counts = counter.result()
    if 0 < k < len(counts):
        counts = counts[np.flatnonzero(counts.count >= kth_largest(k, counts.count))]
        counts = BEST_FIRST.sort(counts)[:k]
    yield counts


def kth_largest(k: int, counts: Any) -> int:
    """Selecting is slow among many equal values, and most counts are 1."""
    repeated = counts[counts > 1]
    return np.partition(repeated, -k)[-k] if len(repeated) >= k else 1


def first_rows(k: int, ranges: list[list[Any]]) -> list[Task]:
    """Tasks that sort the ranges, and stop after `k` rows in all."""
    tasks, left = [], k or float("inf")
    for task, shards in zip(reduce_tasks(ranges), filter(None, ranges), strict=True):
        rows = int(min(left, sum(shard.rows for shard in shards)))
        if rows:
            tasks.append(task.then(partial(sorted_head, rows)))
        left -= rows
    return tasks


def sorted_head(rows: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    best = BEST_FIRST.sort(concat(batches))[:rows]
    current().tally.hot_keys = best[:MAX_HOT_KEYS].records()
    yield best
