"""A graph as row panels, without loops or repeated edges."""

from collections.abc import Iterable, Iterator

import numpy as np

from raymr.blocks.panels import row_panels
from raymr.columns.batch import Batch
from raymr.engine.compiled import Array
from raymr.engine.context import current
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.task import Shard, Task, then

REPEATS = "repeated edges ignored"


def adjacency(coordinator: ShuffleCoordinator, edges: list[Task], nodes: int) -> list[Shard]:
    """Row x lists each y with an edge from x to y."""
    return row_panels(coordinator, "route edges", then(edges, without_loops), nodes, _distinct)


def without_loops(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        if loops := int(np.count_nonzero(edges.row == edges.col)):
            current().tally.counters["self-loops ignored"] += loops
        yield edges[edges.row != edges.col] if loops else edges


def pair_words(rows: Array, cols: Array) -> Array:
    """One word an edge, which sorts by row and then by column. The lowest bit is left free."""
    return rows.astype(np.int64) << 32 | cols.astype(np.int64) << 1


def edges_of(words: Array) -> Batch:
    return Batch(
        row=(words >> 32).astype(np.int32), col=((words & 2**32 - 1) >> 1).astype(np.int32)
    )


def sorted_distinct(words: Array) -> Array:
    words.sort()
    return words[np.append(True, words[1:] != words[:-1])]


def count_repeats(count: int | np.integer) -> None:
    if count:
        current().tally.counters[REPEATS] += int(count)


def _distinct(edges: Batch) -> Batch:
    words = sorted_distinct(pair_words(edges.row, edges.col))
    count_repeats(len(edges) - len(words))
    return edges_of(words)
