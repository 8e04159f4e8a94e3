"""The most frequent keys."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch, by
from raymr.columns.key_counter import KeyCounter
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import read_keys
from raymr.engine.chunks import concat
from raymr.engine.context import MAX_HOT_KEYS, current
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.settings import require_at_least
from raymr.engine.task import Task, reduce_tasks
from raymr.io.formats import Form
from raymr.io.key_files import KeyOptions

BEST_FIRST = by("-count", "key")
FORM = Form(pa.schema({"key": pa.large_string(), "count": pa.int64()}))


def topk(
    input: Annotated[Any, "files with one key a line"],
    k: Annotated[int, "how many keys; 0 gives all"] = 10,
    **options: Annotated[Any, KeyOptions],
) -> Dataset:
    """The k most frequent keys and their counts, exactly.

    Equal keys meet in one partition, so the k best overall are among the partitions' k best.

    Example: raymr topk access.log -k 20 --regex '"GET (\\S+)'
    """
    require_at_least(0, k=k)
    keys = read_keys(input, **options)

    def plan(coordinator: ShuffleCoordinator) -> list[Task]:
        partitions = coordinator.shuffle("read", keys.plan(coordinator), key_words, KeyCounter)
        candidates = reduce_tasks(partitions, partial(best_of_partition, k))
        return first_rows(k, coordinator.sort("count", candidates, BEST_FIRST))

    steps = "count keys while that shrinks them", "shuffle by key", "count", "merge the best"
    return Dataset(plan, keys.recipe.then(*steps), FORM, sorted_plan=plan)


def key_words(batch: Batch) -> Any:
    return batch.key.words


def best_of_partition(k: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    counter = KeyCounter()
    for batch in batches:
        counter.add(batch)
    for counts in counter.result():
        if "count" not in counts.columns:  # numbers that came once, already in key order
            counts = counts[: k or None]
            counts = counts.replace(count=np.ones(len(counts), np.int64))
        if 0 < k < len(counts):
            counts = counts[np.flatnonzero(counts.count >= np.sort(counts.count)[-k])]
            counts = BEST_FIRST.sort(counts)[:k]
        yield counts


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
