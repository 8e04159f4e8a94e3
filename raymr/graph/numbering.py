"""Dense numbers for a graph's names. Small whole numbers serve as they are."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import add
from typing import NamedTuple

from raymr.columns.batch import Batch
from raymr.columns.keys import Keys, narrow_integers
from raymr.engine.chunks import gathered, stored_size
from raymr.engine.shuffle.coordinator import Routed, ShuffleCoordinator
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.task import Labelled, Task, rows_of, then
from raymr.graph.dictionary import MAX_NAMES, Dictionary, Sender, by_name, send_keys
from raymr.graph.names import Names
from raymr.graph.ranking import rank_names
from raymr.sparse.block import with_ends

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
    partitioner = by_name(coordinator.sizes.partition_count(sum(task.size for task in tasks)))
    # Edges between small whole numbers are kept, and not shuffled. Other names are sent to be
    # numbered, and leave a stub behind.
    partitions, kept = coordinator.route_through("read", tasks, partitioner, _fuse_sender)
    small = [shard for shard in kept if isinstance(shard.label, Small)]
    stubs = [shard for shard in kept if not isinstance(shard.label, Small)]
    count = max((shard.label.largest + 1 for shard in small), default=0)
    always_dense = min(ALWAYS_DENSE, coordinator.settings.memory_bytes // 256)
    is_dense = count <= max(always_dense, MAX_SPARSENESS * rows_of(small))
    if is_dense and not stubs:
        return then(coordinator.read(small), _use_names_as_numbers), Names(count)
    if small:
        late = coordinator.route_through(
            "send names", coordinator.read(small), partitioner, send_keys
        )
        partitions = list(map(add, partitions, late.partitions))
        stubs += late.kept
    dictionary = Dictionary(coordinator)
    edges = then(dictionary.number(Routed(partitions, stubs)), _rename_ends)
    pages = dictionary.pages
    if in_key_order:
        edges, pages = rank_names(coordinator, edges, pages)
    return edges, Names(dictionary.count, pages)


def _fuse_sender(mapper: Mapper, tasks: Sequence[Task]) -> list[Task]:
    return then(tasks, partial(_send_unless_small, Sender(mapper)))


def _send_unless_small(sender: Sender, chunks: Iterable[Batch]) -> Iterator[Labelled]:
    for small, batches in groupby(filter(len, chunks), _is_small):
        if small:
            for edges in gathered(batches, stored_size()):
                largest = max(keys.codes.max() for keys in _ends(edges))
                yield Labelled(Small(int(largest)), edges)
        else:
            yield from sender(batches)


def _ends(edges: Batch) -> tuple[Keys, Keys]:
    return edges.column("source", Keys), edges.column("target", Keys)


def _is_small(edges: Batch) -> bool:
    return all(
        not len(keys.texts) and keys.codes.min() >= 0 and keys.codes.max() < MAX_NAMES
        for keys in _ends(edges)
    )


def _use_names_as_numbers(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        sources, targets = _ends(edges)
        yield with_ends(edges, narrow_integers(sources.codes), narrow_integers(targets.codes))


def _rename_ends(chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (with_ends(edges, edges.numbers("source"), edges.numbers("target")) for edges in chunks)
