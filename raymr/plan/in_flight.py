"""A step whose calls wait, so that several are in flight at once."""

from dataclasses import replace
from functools import partial
from itertools import chain

from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Quota, Task, cut_rows, reduce_tasks, rows_of
from raymr.plan.facts import Facts
from raymr.plan.functions import usage_of
from raymr.plan.node import Node, Ready, Usage, frozen
from raymr.records.loop import Step, Verb
from raymr.records.user_code import UserFunction

# A task ends with ever fewer calls in flight, so it gets many records for each of them...
FEWEST_RECORDS_PER_CALL = 16
# ...but not so many that much is lost with it.
USUAL_RECORDS_PER_CALL = 200
# Tasks take equal shares of the calls, which must come to this much of the whole.
LEAST_USED = 0.9


@frozen
class InFlight(Node):
    verb: Verb
    function: UserFunction

    def __str__(self) -> str:
        return f"{self.verb.value} {self.function.name}, {self.function.concurrency:,} at once"

    @property
    def usage(self) -> Usage:
        return usage_of([self.function])

    def derive(self) -> Facts:
        return replace(self.input.facts.changed(None, {}), typed=False)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        from raymr.records.in_flight import run_in_flight  # asyncio is slow to import

        calls = self.function.concurrency
        tasks = self._cut_by_rows(coordinator)
        most = 1 if coordinator.begins_here else min(coordinator.workers, len(tasks))
        most = min([most, *(quota.tasks for task in tasks[:1] for quota in task.quotas)])
        quota = Quota(_tasks_at_once(calls, most))
        function = self.function.shipped(coordinator)
        extended = []
        for position, task in enumerate(tasks):
            step = Step(self.verb, function.for_task(position))
            extended.append(task.then(partial(run_in_flight, step, calls // quota.tasks)))
            extended[-1].quotas += (quota,)
        return self.ready(extended)

    def _cut_by_rows(self, coordinator: ShuffleCoordinator) -> list[Task]:
        """The steps before it run first, on all actors, unless they are waiting calls too."""
        if all(task.quotas for task in self.tasks_in):
            return self.tasks_in
        shards = list(chain(*coordinator.store("before the calls", self.tasks_in)))
        rows = rows_of(shards)
        per_call = rows // self.function.concurrency
        actors = min(coordinator.workers, self.function.concurrency)
        count = actors * (per_call // (USUAL_RECORDS_PER_CALL * actors))
        count = count or max(1, min(actors, per_call // FEWEST_RECORDS_PER_CALL))
        lengths = (rows * (n + 1) // count - rows * n // count for n in range(count))
        return reduce_tasks(cut_rows(shards, lengths))


def _tasks_at_once(calls: int, most: int) -> int:
    return max(n for n in range(1, max(most, 1) + 1) if calls - calls % n >= LEAST_USED * calls)
