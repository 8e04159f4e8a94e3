"""The runner that starts in this process, and hands over to Ray once that pays.

A task here runs in the caller's thread, where Ctrl-C and signals reach it. It may take minutes, so
a `Watch` meanwhile judges its pace, has Ray started, and gives the other tasks to the actors.
Until those are ready, `Helpers` take the other tasks of a run that calls no function of the user's.
"""

import time
from collections.abc import Callable, Container, Mapping
from functools import partial
from typing import Protocol

from raymr.engine.machine import allowed_cpus, private_store_bytes
from raymr.engine.process import this_process
from raymr.engine.scheduling.attempt import DRIVER, Attempt, Call, Runner, run_here
from raymr.engine.scheduling.helpers import Helpers
from raymr.engine.scheduling.inline import InlineRunner
from raymr.engine.scheduling.pace import Pace
from raymr.engine.scheduling.scheduler import Scheduler
from raymr.engine.scheduling.watch import LOOK_SECONDS, Watch
from raymr.engine.settings import Settings
from raymr.engine.shipping.surroundings import Surroundings
from raymr.engine.stats import Stage
from raymr.engine.stores.store import Store
from raymr.engine.task import NodeId


class Launch(Protocol):
    """A Ray that starts in the background, if it is asked to."""

    def begin(self) -> None:
        """Only the first call counts."""

    @property
    def runner(self) -> Runner | None:
        """Once an actor is ready."""


class AutoRunner:
    """Serves one run. Its sizes are a private Ray's from the start, so timing changes no row."""

    can_lose_nodes = False
    scheduler: Scheduler  # set by the run, since the scheduler needs its runner first

    def __init__(
        self,
        settings: Settings,
        launch: Launch,
        user_code: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.workers = settings.workers or allowed_cpus()
        self.shared_bytes = private_store_bytes(settings)
        self._launch = launch
        self._clock = clock
        self._inline = InlineRunner(settings, this_process.heap)
        self._runner: Runner = self._inline
        self._helpers = Helpers(0 if user_code else self.workers - 1, self._inline.store)
        self._pace = Pace(self.workers)
        self._surroundings = Surroundings()
        self._queued: tuple[Call, Attempt] | None = None
        self._is_working_here = False
        self._is_protected = False

    @property
    def name(self) -> str:
        return self._runner.name

    @property
    def works_in_background(self) -> bool:
        return bool(self._helpers.count) or self._runner.works_in_background

    @property
    def store(self) -> Store:
        return self._runner.store

    @property
    def nodes(self) -> Mapping[NodeId, int]:
        return self._runner.nodes

    @property
    def served(self) -> Container[NodeId]:
        return self._runner.served

    def now(self) -> float:
        return self._clock()

    def want(self, actors: int) -> None:
        """The scheduler says this before it picks tasks, so the store can change here."""
        self._hand_over_if_ready()
        self._runner.want(actors)

    def free(self) -> list[tuple[NodeId, float]]:
        """A task in this process takes the place of an actor's."""
        is_taken = bool(self._queued or self._is_working_here)
        if self._runner is self._inline:
            return self._inline.free() * (self._helpers.free + (not is_taken))
        free = self._runner.free()
        if is_taken or self._helpers.busy:
            return free[: max(0, self.workers - len(self.scheduler.running))]
        return free

    def start(self, call: Call, node: NodeId) -> Attempt | None:
        """A call for the caller's thread runs in `wait`, when the scheduler is between steps."""
        if self._runner is not self._inline:
            return self._runner.start(call, node)
        attempt = Attempt(DRIVER, started=self.now())
        if self._queued or self._is_working_here:
            self._helpers.start(call, attempt)
        else:
            self._queued = call, attempt
        return attempt

    def wait(self, seconds: float) -> None:
        if self._queued and seconds:
            call, attempt = self._queued
            self._queued = None
            self._work_here(call, attempt)
            seconds = 0
        if self._helpers.busy:
            self._helpers.wait(min(seconds, LOOK_SECONDS))
            seconds = 0
        self._runner.wait(seconds)

    def cancel(self, attempt: Attempt) -> None:
        if attempt in self._helpers.busy:
            self._helpers.cancel(attempt)
        elif attempt.actor == DRIVER:
            self._queued = None
        else:
            self._runner.cancel(attempt)

    def protect_from_kill(self) -> None:
        self._is_protected = True
        self._runner.protect_from_kill()

    def was_drained(self, node: NodeId) -> bool:
        return False

    def _work_here(self, call: Call, attempt: Attempt) -> None:
        stage = self.scheduler.stage_of(attempt)
        self._is_working_here = True
        try:
            with Watch(partial(self._look, stage), self.now) as watch, self._surroundings.entered():
                done = run_here(call, self._inline.store)
        finally:
            self._is_working_here = False
        attempt.finish_as(done)
        if self._pace.pays(stage, watch.seconds) and stage.done + 1 < stage.tasks:
            self._launch.begin()
        self._pace.add(stage, watch.seconds)

    def _look(self, stage: Stage, seconds: float) -> None:
        if self._pace.pays(stage, seconds):
            self._launch.begin()
        self._hand_over_if_ready()
        self.scheduler.poll()

    def _hand_over_if_ready(self) -> None:
        ray = self._launch.runner
        if ray is None or ray is self._runner:
            return
        if self._is_protected:
            ray.protect_from_kill()
        self._runner = ray
        stats = self.scheduler.stats
        stats.engine = ray.name
        stats.handed_over_at = self.now() - stats.started
