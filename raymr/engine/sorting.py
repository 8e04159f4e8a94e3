"""Sorting chunks by any `Order`: across actors by ranges, and within one through spill."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from raymr.engine.chunks import concat, growing, head, memory_loads, resized
from raymr.engine.compiled import Array
from raymr.engine.context import current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.partitioners import Order
from raymr.engine.ranges import RangeShuffle
from raymr.engine.sampling import sampled
from raymr.engine.settings import MB
from raymr.engine.spill import SpillFile
from raymr.engine.task import Task, reduce_tasks, rows_of, then

Argsort = Callable[[Any], Array]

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
    candidates = then(then(tasks, partial(leading, order, limit)), sampled) if limit else []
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
    spill, piece_bytes = SpillFile(current().settings), min(MB, memory() // 256 + 1)
    spilled = [[*map(spill.add, _in_order(argsort, load, piece_bytes))] for load in loads]
    yield from _merged(argsort, [(piece.load() for piece in run) for run in spilled], piece_bytes)


def _sorted(argsort: Argsort, chunk: Any, count: int) -> Any:
    return chunk.take(argsort(chunk)[:count])


def _in_order(argsort: Argsort, chunk: Any, piece_bytes: int) -> Iterator[Any]:
    order, step = argsort(chunk), max(1, len(chunk) * piece_bytes // max(chunk.nbytes, 1))
    pieces = (chunk.take(order[start : start + step]) for start in range(0, len(order), step))
    return resized(pieces, piece_bytes)


def _merged(argsort: Argsort, runs: list[Iterator[Any]], piece_bytes: int) -> Iterator[Any]:
    """Holds a piece of each run. Rows up to the earliest end of a piece are safe to pass on."""
    held = {number: next(run) for number, run in enumerate(runs)}
    ends = {number: _ends(piece) for number, piece in held.items()}
    while held:
        numbers, ranked = list(held), argsort(concat(ends.values())).tolist()
        stop = next(place for place, row in enumerate(ranked) if row % 2)
        begun = sorted(numbers[row // 2] for row in ranked[:stop])
        rows = concat(held[number] for number in begun)
        stops, order = np.cumsum([len(held[number]) for number in begun]), argsort(rows)
        last = stops[begun.index(numbers[ranked[stop] // 2])] - 1
        order = order[: int(np.argmax(order == last)) + 1]
        yield rows.take(order)
        used = np.bincount(np.searchsorted(stops, order, "right"), minlength=len(begun))
        for number, count in zip(begun, used.tolist(), strict=True):
            rest = held[number][count:]
            running_low = not len(rest) or 2 * rest.nbytes < piece_bytes
            if running_low and (more := next(runs[number], None)) is not None:
                rest = concat([rest, more]) if len(rest) else more
            if len(rest):
                held[number], ends[number] = rest, _ends(rest)
            else:
                del held[number], ends[number]


def _ends(chunk: Any) -> Any:
    return chunk.take(np.array([0, len(chunk) - 1]))
