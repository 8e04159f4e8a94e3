"""Dense numbers for a graph's names. Small whole numbers serve as they are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import add
from typing import Any, NamedTuple

from raymr.columns.batch import Batch
from raymr.columns.keys import narrowed
from raymr.engine.chunks import gathered, stored_size
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.task import Labelled, Task, then
from raymr.graph.dictionary import MAX_NAMES, Dictionary, Sender, Sent, by_name, sending
from raymr.graph.names import Names
from raymr.graph.ranking import rank_names

# Numbers serve as they are if the largest is at most this many times the number of edges.
MAX_SPARSENESS = 8
ALWAYS_DENSE = 2**20


class Small(NamedTuple):
    """Labels edges whose names are all small whole numbers."""

    largest: int


def number_edges(
    coordinator: ShuffleCoordinator, tasks: list[Task], in_key_order: bool
) -> tuple[list[Task], Names]:
    """Turn tasks that yield `source` and `target` keys into ones that yield `row` and `col`."""
    dictionary = Dictionary(coordinator)
    partitioner = by_name(coordinator.sizes.partition_count(sum(task.size for task in tasks)))
    partitions, kept = coordinator.route_through("read", tasks, partitioner, _sending_unless_small)
    small = [shard for shard in kept if isinstance(shard.label, Small)]
    stubs = [shard for shard in kept if not isinstance(shard.label, Small)]
    count = max((shard.label.largest + 1 for shard in small), default=0)
    always = min(ALWAYS_DENSE, coordinator.settings.memory_bytes // 256)
    dense = count <= max(always, MAX_SPARSENESS * sum(shard.rows for shard in small))
    if dense and not stubs:
        return then(coordinator.read(small), _as_numbered), Names(count)
    if small:
        late = coordinator.route_through(
            "send names", coordinator.read(small), partitioner, sending
        )
        partitions, stubs = list(map(add, partitions, late.partitions)), stubs + late.kept
    (numbered,) = dictionary.numbered([Sent(partitions, stubs)])
    edges, pages = then(numbered, _as_cells), dictionary.pages
    if in_key_order:
        edges, pages = rank_names(coordinator, edges, pages)
    return edges, Names(dictionary.count, pages)


def _sending_unless_small(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, partial(_send_unless_small, Sender(mapper)))


def _send_unless_small(sender: Sender, chunks: Iterable[Batch]) -> Iterator[Any]:
    for small, batches in groupby(filter(len, chunks), _is_small):
        if small:
            for edges in gathered(batches, stored_size()):
                largest = max(edges.source.codes.max(), edges.target.codes.max())
                yield Labelled(Small(int(largest)), edges)
        else:
            yield from sender(batches)


def _is_small(edges: Batch) -> bool:
    return all(
        not len(keys.texts) and keys.codes.min() >= 0 and keys.codes.max() < MAX_NAMES
        for keys in (edges.source, edges.target)
    )


def _as_numbered(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        yield Batch(row=narrowed(edges.source.codes), col=narrowed(edges.target.codes))


def _as_cells(chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (Batch(row=edges.source, col=edges.target) for edges in chunks)
