"""Sorting chunks by any `Order`: across actors by ranges, and within one through spill."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from raymr.base.units import MB
from raymr.engine.chunks import concat, growing, head, memory_loads, resized
from raymr.engine.context import memory
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.merging import Argsort, merged
from raymr.engine.shuffle.partitioners import Order
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.task import Task, reduce_tasks, rows_of, then

# A limited sort first sorts this many rows, to get a cut-off that rules out most of the rest.
FIRST_LOOK_ROWS = 1024


def sorted_tasks(
    coordinator: ShuffleCoordinator,
    name: str,
    tasks: list[Task],
    order: Order,
    limit: int | None = None,
) -> list[Task]:
    """Tasks that yield the rows in stable order: all of them, or the first `limit`."""
    shuffle, sort = RangeShuffle(coordinator, order, spreads_ties=True), order.argsort
    if limit is None:
        return reduce_tasks(shuffle.of_tasks(name, tasks), partial(external_sort, sort))
    candidates = shuffle.sampling(then(tasks, partial(leading, order, limit))) if limit else []
    ranges, result = list(filter(None, shuffle.of_shards(coordinator.run(name, candidates)))), []
    for task, shards in zip(
        reduce_tasks(ranges, partial(external_sort, sort)), ranges, strict=True
    ):
        if limit > 0:
            result.append(task.then(partial(head, rows=limit)))
        limit -= rows_of(shards)
    return result


def leading(order: Order, count: int, chunks: Iterable[Any]) -> Iterator[Any]:
    """Rows among which are the first `count` in this order. Ties stay in input order."""
    held: list[Any] = []
    bound, rows, size = None, 0, 0
    for chunk in growing(chunks, FIRST_LOOK_ROWS):
        if len(chunk := chunk if bound is None else order.before(bound, chunk)):
            held.append(chunk)
            rows, size = rows + len(chunk), size + chunk.nbytes
        if rows >= 2 * count:
            best = _sorted(order.argsort, concat(held), count)
            held, bound, rows, size = [best], best[count - 1 :], count, best.nbytes
        if size > memory() // 8:
            yield from held
            held, rows, size = [], 0, 0
    yield from [_sorted(order.argsort, concat(held), count)] if rows > count else held


def external_sort(argsort: Argsort, chunks: Iterable[Any]) -> Iterator[Any]:
    """The rows in stable order. What does not fit in memory is spilled in sorted runs."""
    fits, loads = memory_loads(chunks)
    if fits:
        yield from (piece for load in loads for piece in _in_order(argsort, load, MB))
        return
    piece_bytes = min(MB, memory() // 256 + 1)
    runs = map(partial(_in_order, argsort, piece_bytes=piece_bytes), loads)
    yield from merged(argsort, runs, piece_bytes)


def _sorted(argsort: Argsort, chunk: Any, count: int) -> Any:
    return chunk.take(argsort(chunk)[:count])


def _in_order(argsort: Argsort, chunk: Any, piece_bytes: int) -> Iterator[Any]:
    if len(chunk) == 1:
        return iter([chunk])
    order, step = argsort(chunk), max(1, len(chunk) * piece_bytes // max(chunk.nbytes, 1))
    pieces = (chunk.take(order[start : start + step]) for start in range(0, len(order), step))
    return resized(pieces, piece_bytes)
