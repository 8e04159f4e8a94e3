"""Dense numbers for a graph's names. The driver never holds a name.

Each name goes by hash to a reducer, which numbers it and replies to the place that it came from.
Names that are small whole numbers already are their own numbers, and skip all this.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from raymr.blocks.names import Names, spelled
from raymr.blocks.pages import by_place, gather_pages, in_place_order
from raymr.blocks.ranking import rank_names
from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.keys import narrowed
from raymr.engine.chunks import gathered, stored_size
from raymr.engine.compiled import Array
from raymr.engine.context import MAX_HOT_KEYS, current
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.mapper import Mapper, Route
from raymr.engine.reducer import Reducer
from raymr.engine.task import Labelled, Shard, Task, reduce_tasks, then

MAX_NAMES = 2**31 - 1
# Numbers serve as they are if the largest is at most this many times the number of edges.
MAX_SPARSENESS = 8
ALWAYS_DENSE = 2**20
SLOT_BITS = 40


class Small(NamedTuple):
    """Labels edges whose names are all small whole numbers."""

    largest: int


class Sent(NamedTuple):
    """How many names a task sent to be numbered."""

    names: int


def number_edges(
    coordinator: ShuffleCoordinator, tasks: list[Task], in_key_order: bool
) -> tuple[list[Task], Names]:
    """Turn tasks that yield `source` and `target` keys into ones that yield `row` and `col`."""
    mapper = coordinator.hash_mapper(tasks, _name_words)
    shards = coordinator.run("read", _sending(tasks, mapper, first=0, keep_small=True))
    small = [shard for shard in shards if isinstance(shard.label, Small)]
    count = max((shard.label.largest + 1 for shard in small), default=0)
    dense = count <= max(ALWAYS_DENSE, MAX_SPARSENESS * sum(shard.rows for shard in small))
    if dense and not any(isinstance(shard.label, Route) for shard in shards):
        return then(coordinator.read(small), _as_numbered), Names(count)
    if small:
        late = _sending(coordinator.read(small), mapper, first=len(tasks), keep_small=False)
        shards += coordinator.run("send names", late)
    edges, pages = _number(coordinator, shards, mapper)
    if (count := sum(page.rows for page in pages)) > MAX_NAMES:
        raise InputError(f"The graph has {count:,} names. raymr takes up to {MAX_NAMES:,}.")
    if in_key_order:
        edges, pages = rank_names(coordinator, edges, pages)
    return edges, Names(count, gather_pages(coordinator, "spell names", pages, spelled))


def _name_words(batch: Batch) -> Array:
    return batch.name.words


def _sending(tasks: list[Task], mapper: Mapper, first: int, keep_small: bool) -> list[Task]:
    return [task.then(partial(_send, mapper, n, keep_small)) for n, task in enumerate(tasks, first)]


def _send(mapper: Mapper, sender: int, keep_small: bool, chunks: Iterable[Batch]) -> Iterator[Any]:
    """A name's `slot` says where it came from: its task, its edge, and which end."""
    sent = 0

    def with_slots(batches: Iterable[Batch]) -> Iterator[Batch]:
        nonlocal sent
        for edges in batches:
            slots = (sender << SLOT_BITS) + sent + np.arange(0, 2 * len(edges), 2)
            sent += 2 * len(edges)
            yield Batch(name=edges.source, slot=slots)
            yield Batch(name=edges.target, slot=slots + 1)

    def stays(edges: Batch) -> bool:
        return keep_small and _is_small(edges)

    for small, batches in groupby(filter(len, chunks), stays):
        if small:
            for edges in gathered(batches, stored_size()):
                largest = max(edges.source.words.max(), edges.target.words.max())
                yield Labelled(Small(int(largest)), edges)
        else:
            yield from mapper(with_slots(batches))
    yield Labelled(Sent(sent))


def _is_small(edges: Batch) -> bool:
    return all(
        not len(keys.texts) and keys.words.min() >= 0 and keys.words.max() < MAX_NAMES
        for keys in (edges.source, edges.target)
    )


def _as_numbered(chunks: Iterable[Batch]) -> Iterator[Batch]:
    for edges in chunks:
        yield Batch(row=narrowed(edges.source.words), col=narrowed(edges.target.words))


def _number(
    coordinator: ShuffleCoordinator, shards: list[Shard], mapper: Mapper
) -> tuple[list[Task], list[Shard]]:
    """Tasks that yield the numbered edges, and pages of the names in the order of their numbers."""
    senders = np.cumsum([0] + [s.label.names for s in shards if isinstance(s.label, Sent)])
    routed = [shard for shard in shards if isinstance(shard.label, Route)]
    tasks = reduce_tasks(coordinator.by_hash(routed, mapper))
    replier = coordinator.mapper(tasks, by_place(coordinator, int(senders[-1])))
    tasks = [t.then(partial(_reply, replier, senders, n, len(tasks))) for n, t in enumerate(tasks)]
    shards = coordinator.run("number names", tasks)
    pages = [shard for shard in shards if shard.label is None]
    replies = coordinator.by_partition([s for s in shards if s.label], replier.partitioner.count)
    starts = np.cumsum([0] + [page.rows for page in pages[:-1]])
    return reduce_tasks(replies, partial(_edges_from, starts)), pages


def _reply(
    replier: Mapper, senders: Array, page: int, pages: int, chunks: Reducer
) -> Iterator[Any]:
    """A reply's `code` holds the name's page and its number within the page."""
    table = KeyTable(expected=min(chunks.rows // 4, 2**20))

    def replies() -> Iterator[Batch]:
        for names in chunks:
            places = senders[names.slot >> SLOT_BITS] + (names.slot & (1 << SLOT_BITS) - 1)
            codes = table.add(names.name).astype(np.int64) * pages + page
            yield Batch(place=narrowed(places), code=narrowed(codes))

    yield from replier(replies())
    names, counts = table.keys, table.counts
    busiest = np.flatnonzero(counts >= np.sort(counts)[-MAX_HOT_KEYS:][0])[:MAX_HOT_KEYS]
    current().tally.hot_keys = Batch(name=names[busiest], edges=counts[busiest]).records()
    yield Batch(name=names)


def _edges_from(starts: Array, replies: Reducer) -> Iterator[Batch]:
    codes = in_place_order(replies, "code")
    within = codes // len(starts)
    numbers = (starts.take(codes - within * len(starts)) + within).astype(np.int32)
    yield Batch(row=numbers[0::2].copy(), col=numbers[1::2].copy())
