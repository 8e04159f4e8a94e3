"""Joining two datasets of pairs on their keys."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby, islice
from typing import Any
from uuid import uuid4

from raymr.engine.context import current, memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.spill import Spilled, SpillFile
from raymr.engine.task import Task, reduce_tasks
from raymr.records.chunk import Records, batched
from raymr.records.grouping import SECOND, by_key, grouped, hash_groups
from raymr.records.keys import key_kind
from raymr.records.sorting import FIRST

# So few values are not worth measuring.
FEW_VALUES = 16


def join_tasks(
    coordinator: ShuffleCoordinator, left: list[Task], right: list[Task], how: str
) -> list[Task]:
    """The right side goes first, so each key's right values come before its left ones."""
    name = uuid4().hex
    tasks = [
        task.then(partial(grouped, None)).then(partial(_marked, name, is_left))
        for is_left, side in enumerate((right, left))
        for task in side
    ]
    partitions, _ = coordinator.shuffle("map", tasks, hash_groups)
    rights, lefts = (coordinator.stats.tally.seen[f"{name} {is_left}"] for is_left in (0, 1))
    if lefts and rights and not lefts & rights:
        raise InputError(
            f"This join has {min(lefts)} keys on the left and {min(rights)} keys on the right. "
            "Built-in jobs give names as text. Map one side's keys to the other's type."
        )
    return reduce_tasks(partitions, lambda chunks: batched(_join(how, chunks)))


def _marked(name: str, is_left: int, chunks: Iterable[Records]) -> Iterator[Records]:
    for chunk in chunks:
        for kind in set(map(key_kind, map(FIRST, chunk.items))):
            if "None" not in kind:
                current().tally.see(f"{name} {is_left}", kind)
        marked = [(key, [(is_left, value) for value in values]) for key, values in chunk.items]
        yield Records(marked, chunk.sizes)


def _join(how: str, chunks: Iterable[Records]) -> Iterator[Any]:
    for key, marked in by_key(chunks):
        rights, has_left = None, False
        for is_left, own in groupby(marked, FIRST):
            if not is_left:
                rights = Replayable(map(SECOND, own))
                continue
            has_left = True
            if how in ("semi", "anti"):
                yield from ((key, value) for _, value in own if bool(rights) == (how == "semi"))
            elif others := rights or [None] * (how in ("left", "outer")):
                yield from ((key, (value, other)) for _, value in own for other in others)
        if rights and not has_left and how in ("right", "outer"):
            yield from ((key, (None, other)) for other in rights)


class Replayable:
    """Values that can be read many times: from memory, and from disk beyond a share of it."""

    def __init__(self, values: Iterator[Any]) -> None:
        self.held = list(islice(values, FEW_VALUES))
        self.spilled: list[Spilled] = []
        size, spill = 0, None
        for batch in batched(values):
            if (size := size + batch.nbytes) < memory() // 8:
                self.held += batch.items
            else:
                spill = spill or SpillFile(current().settings)
                self.spilled.append(spill.add(batch))

    def __iter__(self) -> Iterator[Any]:
        return chain(self.held, chain.from_iterable(own.load().items for own in self.spilled))
