"""Rows that outlive the run that made them."""

import itertools
import threading
import weakref
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from raymr.engine.chunks import stored
from raymr.engine.scheduling.lifetimes import discard, hold_beyond_run
from raymr.engine.shuffle.coordinator import Partitions, ShuffleCoordinator
from raymr.engine.task import then
from raymr.plan.digest import Fingerprint
from raymr.plan.facts import Facts
from raymr.plan.node import Node, Ready, Usage, frozen, walk

_numbers = itertools.count()


class Cache:
    """Once it is filled, it lets go of its plan, and so of the caches before it."""

    def __init__(self, plan: Node) -> None:
        self.plan: Node | None = plan
        self.usage = Usage()
        self.planned_facts = plan.facts
        self.fingerprint: Fingerprint | None = None  # of its plan, if a checkpoint has asked for it
        self.number = next(_numbers)
        self.lock = threading.RLock()
        self._shards: Partitions = []
        self._empty = Ready((), [], plan.facts)

    @property
    def facts(self) -> Facts:
        return self._empty.facts

    @property
    def layout(self) -> Any:  # noqa: ANN401
        return self._empty.layout

    def fill(self, shards: Partitions, rows: Ready) -> None:
        kept = hold_beyond_run(shard for part in shards for shard in part)
        weakref.finalize(self, discard, kept)
        self._empty = replace(rows, tasks=[], layout=rows.layout and rows.layout.over([]))
        self._shards = shards
        self.plan = None

    def read(self, coordinator: ShuffleCoordinator) -> Ready:
        return self._empty.read_from(coordinator, self._shards)


def lock_empty_caches(root: Node) -> ExitStack:
    """Until the result is closed, other threads wait for the plan's empty caches to be filled."""
    nodes = walk(root, lambda node: node.upstream)
    caches = {node.cache for node in nodes if isinstance(node, Cached) and node.cache.plan}
    with ExitStack() as locks:
        # All threads lock in one order, so that no two wait for each other.
        for cache in sorted(caches, key=lambda cache: cache.number):
            locks.enter_context(cache.lock)
        return locks.pop_all()


@frozen
class Cached(Node):
    """Reads a cache. For a result that finds the cache empty, it is replaced by a `Fill`."""

    cache: Cache
    known: Facts | None = None

    outlives_run = True

    def __str__(self) -> str:
        return "read the cache"

    def derive(self) -> Facts:
        return self.known or self.cache.facts

    def as_first_planned(self) -> Node:
        return replace(self, known=self.cache.planned_facts)

    @property
    def upstream(self) -> tuple[Node, ...]:
        return (self.cache.plan,) if self.cache.plan else ()

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        if not inputs:
            return Cached((), self.cache)
        earlier = walk(inputs[0], lambda node: () if isinstance(node, Fill) else node.inputs)
        self.cache.usage = Usage.total(earlier)
        self.cache.fingerprint = None
        self.cache.planned_facts = inputs[0].facts
        return Fill(inputs, weakref.ref(self.cache), self.cache.usage)

    @property
    def usage(self) -> Usage:
        """No call is made again, so the lists of failed calls stay as they are."""
        return replace(self.cache.usage, tolerances=())

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.cache.read(coordinator)


@frozen
class Fill(Node):
    """Its reference is weak, so that each round of a loop is dropped once the next is filled."""

    cache: "weakref.ref[Cache]"
    lineage: Usage

    outlives_run = True

    def __str__(self) -> str:
        return "cache"

    def derive(self) -> Facts:
        return self.input.facts

    @property
    def usage(self) -> Usage:
        return self.lineage

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        cache = self.cache()
        assert cache
        tasks = then(self.tasks_in, stored)
        coordinator.fills_cache = True
        cache.fill(list(coordinator.stream("cache", tasks, len(tasks))), self.ready_inputs[0])
        return cache.read(coordinator)
