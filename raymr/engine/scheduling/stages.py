"""Running tasks a stage at a time, and bringing their chunks to the driver."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from raymr.base.errors import ReplacedError
from raymr.base.units import MB
from raymr.engine.chunks import head, runs, stored
from raymr.engine.scheduling.attempt import Runner
from raymr.engine.scheduling.auto import AutoRunner
from raymr.engine.scheduling.inline import InlineRunner
from raymr.engine.scheduling.lifetimes import claim, count_readers, mark_read
from raymr.engine.scheduling.scheduler import Scheduler
from raymr.engine.settings import Settings
from raymr.engine.shuffle.sizes import Sizes
from raymr.engine.stats import Stage, Stats
from raymr.engine.task import (
    Partitions,
    Shard,
    Task,
    cut_evenly,
    cut_rows,
    reduce_tasks,
    rows_of,
    size_of,
    then,
    unchanged,
)

# Sending a task to an actor takes about 4 ms, which is longer than work on this much input...
BRIEF_TASK_BYTES = 2 * MB
# ...but a smaller run is on Ray only in order to try Ray, so the actors get all of its tasks.
LARGE_RUN_BYTES = 16 * MB


class StageRunner:
    """Lives in the driver for one run. A stage is a list of tasks that need none of each other."""

    def __init__(self, runner: Runner, settings: Settings, user_code: bool, run_key: str) -> None:
        self.run_key = run_key
        self.fills_cache = False
        self.input_bytes = 0  # of the files that the run reads
        self.settings = settings
        self.stats = Stats(runner.name, runner.workers, started=runner.now())
        self.scheduler = Scheduler(runner, settings, self.stats, run_key)
        self.begins_here = isinstance(runner, InlineRunner | AutoRunner)
        if isinstance(runner, AutoRunner):
            runner.scheduler = weakref.proxy(self.scheduler)  # a cycle would outlast the run
        self.sizes = Sizes(settings, self.stats.workers, user_code)

    @property
    def workers(self) -> int:
        return self.sizes.workers

    @contextmanager
    def sized_by(self, sizes: Sizes) -> Iterator[None]:
        before = self.sizes
        self.sizes = sizes
        try:
            yield
        finally:
            self.sizes = before

    def stream(self, name: str, tasks: Sequence[Task], ahead: int) -> Iterator[list[Shard]]:
        """Each task's shards, in task order, with at most `ahead` tasks begun beyond it."""
        titles = dict.fromkeys(task.titles for task in tasks)
        stage = Stage(name, len(tasks), tuple(chain.from_iterable(titles)))
        self.stats.stages.append(stage)
        count_readers(tasks)
        if len(tasks) == 1 and self._is_quicker_here(tasks[0]):
            tasks[0].on_driver = True
        for task in tasks[:ahead]:
            self.scheduler.submit(task, stage)
        for number, task in enumerate(tasks, ahead):
            if number < len(tasks):
                self.scheduler.submit(tasks[number], stage)
            yield self.scheduler.finish(task)

    def _is_quicker_here(self, task: Task) -> bool:
        """Whether the driver should run a stage's only task. It must share the actors' machine."""
        if self.sizes.user_code or self.input_bytes < LARGE_RUN_BYTES:
            return False
        is_brief = max(task.size, size_of(task.reads())) <= BRIEF_TASK_BYTES
        return is_brief and bool(self.scheduler.runner.shared_bytes)

    def run(self, name: str, tasks: Sequence[Task]) -> list[Shard]:
        """All the tasks' shards, in (task, chunk) order."""
        return list(chain.from_iterable(self.stream(name, tasks, len(tasks))))

    def chunks(self, name: str, tasks: Sequence[Task]) -> Iterator[Any]:
        """Bring the tasks' chunks to the driver, one at a time and in order."""
        self.scheduler.unread.update(tasks)
        for task, _ in zip(tasks, self.stream(name, tasks, 2 * self.workers - 1), strict=True):
            while True:
                with suppress(ReplacedError):
                    yield from self.take(task.outputs or ())
                    break

    def take(self, shards: Iterable[Shard]) -> Iterator[Any]:
        """Fetch each shard and let go of it."""
        for shard in shards:
            self.scheduler.poll()
            chunk = self.scheduler.fetch(shard)
            claim([shard])
            mark_read([shard])
            yield chunk
            del chunk  # or it would stay in memory while the next is fetched

    def run_each(self, name: str, groups: list[list[Task]]) -> list[list[Shard]]:
        """Run groups of tasks as one stage. Returns each group's shards."""
        tasks = list(chain.from_iterable(groups))
        outputs = self.stream(name, tasks, len(tasks))
        return [list(chain.from_iterable(islice(outputs, len(group)))) for group in groups]

    def store(self, name: str, tasks: Sequence[Task]) -> Partitions:
        """Each task's shards. One that would only pass on its input is not run."""
        busy = [task for task in tasks if task.function is not unchanged]
        outputs = self.stream(name, then(busy, stored), len(busy))
        return [task.reads() if task.function is unchanged else next(outputs) for task in tasks]

    def first_rows(self, name: str, tasks: Sequence[Task], count: int) -> list[Shard]:
        """Shards of the first `count` rows. Task 0 most often has enough, so it runs alone."""
        tasks = then(then(tasks, partial(head, rows=count)), stored)
        count_readers(tasks)
        shards: list[Shard] = []
        outputs = chain(self.stream(name, tasks[:1], 0), self.stream(name, tasks[1:], self.workers))
        while rows_of(shards) < count:
            more = next(outputs, None)
            if more is None:
                break
            shards += more
        self.scheduler.withdraw(tasks)
        return next(cut_rows(shards, [min(count, rows_of(shards))]))

    def read(self, shards: Sequence[Shard]) -> list[Task]:
        """Tasks that yield the shards' chunks, in order."""
        return self.read_each([shards])[0]

    def spread(self, shards: Sequence[Shard]) -> Partitions:
        """The shards' rows in order, in runs of a good size for a task. It may cut a shard."""
        return cut_evenly(shards, self.sizes.task_bytes(size_of(shards)))

    def read_each(self, groups: Sequence[Sequence[Shard]]) -> list[list[Task]]:
        limit = self.sizes.task_bytes(sum(map(size_of, groups)))
        return [reduce_tasks(runs(shards, limit, lambda shard: shard.nbytes)) for shards in groups]
