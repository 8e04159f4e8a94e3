"""Sorting chunks by any `Order`: across actors by ranges, and within one through spill."""

from collections.abc import Iterable, Iterator
from functools import partial

from raymr.base.units import MB
from raymr.engine.chunks import concat, growing, head, memory_loads, piece_size, resized
from raymr.engine.context import memory
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.merging import Argsort, merge_runs
from raymr.engine.shuffle.partitioners import Order
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.task import C, Task, reduce_tasks, rows_of, then

# A limited sort first sorts this many rows, to get a cut-off that rules out most of the rest.
FIRST_LOOK_ROWS = 1024


def sorted_tasks(
    coordinator: ShuffleCoordinator,
    name: str,
    tasks: list[Task],
    order: Order[C],
    limit: int | None = None,
) -> list[Task]:
    """Tasks that yield the rows in stable order: all of them, or the first `limit`."""
    shuffle = RangeShuffle(coordinator, order, spreads_ties=True)
    sort = partial(external_sort, order.argsort)
    if len(tasks) == 1 and limit != 0 and coordinator.sizes.partition_count(tasks[0].size) == 1:
        if limit is None:
            return then(tasks, sort)
        tasks = then(then(tasks, partial(leading, order, limit)), sort)
        return then(tasks, partial(head, rows=limit))
    if limit is None:
        return reduce_tasks(shuffle.of_tasks(name, tasks), sort)
    candidates = shuffle.sampling(then(tasks, partial(leading, order, limit))) if limit else []
    ranges = list(filter(None, shuffle.of_shards(coordinator.run(name, candidates))))
    result = []
    for task, shards in zip(reduce_tasks(ranges, sort), ranges, strict=True):
        if limit > 0:
            result.append(task.then(partial(head, rows=limit)))
        limit -= rows_of(shards)
    return result


def leading(order: Order[C], count: int, chunks: Iterable[C]) -> Iterator[C]:
    """Rows among which are the first `count` in this order. Ties stay in input order."""
    held: list[C] = []
    bound: C | None = None
    rows = size = 0
    for chunk in growing(chunks, FIRST_LOOK_ROWS):
        if bound is not None:
            chunk = order.before(bound, chunk)
        if len(chunk):
            held.append(chunk)
            rows += len(chunk)
            size += chunk.nbytes
        if rows >= 2 * count:
            best = _first_sorted(order.argsort, concat(held), count)
            bound = best[count - 1 :]
            held = [best]
            rows, size = count, best.nbytes
        if size > memory() // 8:
            yield from held
            held = []
            rows = size = 0
    if rows > count:
        yield _first_sorted(order.argsort, concat(held), count)
    else:
        yield from held


def external_sort(argsort: Argsort[C], chunks: Iterable[C]) -> Iterator[C]:
    """The rows in stable order. What does not fit in memory is spilled in sorted runs."""
    fits, loads = memory_loads(chunks)
    if fits:
        for load in loads:
            yield from _sort_into_pieces(argsort, load, piece_size(load, MB))
        return
    piece_bytes = min(MB, memory() // 256 + 1)
    runs = map(partial(_sort_into_pieces, argsort, piece_bytes=piece_bytes), loads)
    yield from merge_runs(argsort, runs, piece_bytes)


def _first_sorted(argsort: Argsort[C], chunk: C, count: int) -> C:
    return chunk.take(argsort(chunk)[:count])


def _sort_into_pieces(argsort: Argsort[C], chunk: C, piece_bytes: int) -> Iterator[C]:
    if len(chunk) == 1:
        return iter([chunk])
    order = argsort(chunk)
    step = max(1, len(chunk) * piece_bytes // max(chunk.nbytes, 1))
    pieces = (chunk.take(order[start : start + step]) for start in range(0, len(order), step))
    return resized(pieces, piece_bytes)
