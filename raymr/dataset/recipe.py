"""What a dataset is made from, and running that."""

import itertools
import logging
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial

from raymr.dataset.mapping import check_columns
from raymr.engine.chunks import stored
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.session import current_settings, runner_for
from raymr.engine.stats import Stats
from raymr.engine.task import Shard, Task, drop, keep, then
from raymr.io.source import Source
from raymr.io.splits import read_tasks
from raymr.io.storage import Place

log = logging.getLogger("raymr")

# A plan runs whatever stages it needs, and returns its last tasks unrun, so more steps can fuse.
Plan = Callable[[ShuffleCoordinator], list[Task]]

# Called with a run's statistics whenever a task has finished.
watcher: ContextVar[Callable[[Stats], None]] = ContextVar("watcher")


@dataclass(frozen=True)
class Recipe:
    """What a plan depends on, and its steps in words."""

    steps: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    caches: tuple["Cache", ...] = ()
    held_bytes: int = 0  # input that is in memory
    user_code: bool = False

    def then(self, *steps: str, user_code: bool = False) -> "Recipe":
        return replace(self, steps=self.steps + steps, user_code=self.user_code or user_code)

    def __add__(self, other: "Recipe") -> "Recipe":
        return Recipe(
            self.steps + other.steps,
            tuple(dict.fromkeys(self.sources + other.sources)),
            tuple(dict.fromkeys(self.caches + other.caches)),
            max(self.held_bytes, other.held_bytes),
            self.user_code or other.user_code,
        )

    def look_up(self) -> None:
        for source in self._whole().sources:
            source.look_up()

    def inputs(self) -> list[Place]:
        """The files that the result comes from, once `look_up` has been called."""
        whole = self._whole()
        read_earlier = [place for cache in whole.caches for place in cache.inputs]
        places = read_earlier + [file.place for source in whole.sources for file in source.files]
        return list({place.path: place for place in places}.values())

    def explain(self) -> str:
        self.look_up()
        whole = self._whole()
        inputs = [line for source in whole.sources for line in source.describe()]
        return "\n".join(inputs + [f"{n}. {step}" for n, step in enumerate(whole.steps, 1)])

    @contextmanager
    def run(self) -> Iterator[ShuffleCoordinator]:
        """A coordinator for one result, once `look_up` has been called."""
        settings, files = current_settings(), [f for s in self._whole().sources for f in s.files]
        size = self.held_bytes + sum(file.size for file in files)
        with runner_for(settings, size, self.user_code) as runner:
            coordinator = ShuffleCoordinator(runner, settings, self.user_code)
            stats = coordinator.stats
            coordinator.scheduler.on_progress.append(partial(check_columns, stats.tally))
            if watch := watcher.get(None):
                coordinator.scheduler.on_progress.append(partial(watch, stats))
            try:
                unfilled = deque(self._unfilled())
                while unfilled:  # popping lets go of each as soon as the next has used it
                    unfilled.popleft().fill(coordinator)
                yield coordinator
            finally:
                coordinator.scheduler.close()
                stats.seconds = time.monotonic() - stats.started
        for note in stats.tally.notes:
            log.warning("Passed over %s", note)

    def _unfilled(self) -> list["Cache"]:
        """The caches that have yet to be computed, oldest first. Loops make long chains of them."""
        found, reached = set(), list(self.caches)
        while reached:
            if (cache := reached.pop()).recipe and cache not in found:
                found.add(cache)
                reached += cache.recipe.caches
        return sorted(found, key=lambda cache: cache.number)

    def _whole(self) -> "Recipe":
        recipes = [cache.recipe for cache in self._unfilled() if cache.recipe]
        return sum([*recipes, self], Recipe())


class Cache:
    """Shards that outlive their run. Once filled, it holds on to nothing that it was made from."""

    _numbers = itertools.count()

    def __init__(self, plan: Plan, recipe: Recipe) -> None:
        self.plan: Plan | None = plan
        self.recipe: Recipe | None = recipe.then("keep the result")
        self.number = next(self._numbers)
        self.shards: list[Shard] = []
        self.inputs: list[Place] = []

    def recipe_of_reader(self) -> Recipe:
        assert self.recipe
        return replace(self.recipe, steps=("read the kept result",), sources=(), caches=(self,))

    def fill(self, coordinator: ShuffleCoordinator) -> None:
        assert self.plan and self.recipe
        self.shards = keep(
            coordinator.run("cache", then(self.plan(coordinator), stored)), beyond_run=True
        )
        weakref.finalize(self, drop, self.shards)
        self.inputs, self.plan, self.recipe = self.recipe.inputs(), None, None

    def tasks(self, coordinator: ShuffleCoordinator) -> list[Task]:
        return coordinator.read(self.shards)


def reading(source: Source, what: str) -> tuple[Plan, Recipe]:
    return partial(read_tasks, source=source), Recipe((f"read {what}",), (source,))
