"""What a dataset is made from, and running that."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial

from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.session import current_settings, runner_for
from raymr.engine.stats import Stats
from raymr.engine.task import Task
from raymr.io.source import Source
from raymr.io.splits import read_tasks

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
    held_bytes: int = 0  # input that is in the driver's memory
    user_code: bool = False

    def then(self, *steps: str, user_code: bool = False) -> "Recipe":
        return replace(self, steps=self.steps + steps, user_code=self.user_code or user_code)

    def __add__(self, other: "Recipe") -> "Recipe":
        return Recipe(
            self.steps + other.steps,
            tuple(dict.fromkeys(self.sources + other.sources)),
            self.held_bytes + other.held_bytes,
            self.user_code or other.user_code,
        )

    def look_up(self) -> None:
        for source in self.sources:
            source.look_up()

    def explain(self) -> str:
        self.look_up()
        inputs = [line for source in self.sources for line in source.describe()]
        return "\n".join(inputs + [f"{n}. {step}" for n, step in enumerate(self.steps, 1)])

    @contextmanager
    def run(self) -> Iterator[ShuffleCoordinator]:
        """A coordinator for one result, once `look_up` has been called."""
        settings = current_settings()
        size = self.held_bytes + sum(file.size for s in self.sources for file in s.files)
        with runner_for(settings, size, self.user_code) as runner:
            coordinator = ShuffleCoordinator(runner, settings)
            stats = coordinator.stats
            if watch := watcher.get(None):
                coordinator.scheduler.on_progress.append(partial(watch, stats))
            try:
                yield coordinator
            finally:
                coordinator.scheduler.close()
                stats.seconds = time.monotonic() - stats.started
        for note in stats.tally.notes:
            log.warning("Passed over %s", note)


def reading(source: Source, what: str) -> tuple[Plan, Recipe]:
    return partial(read_tasks, source=source), Recipe((f"read {what}",), (source,))
