"""Getting tasks done whatever fails: retries, lost shards, stragglers and unreachable files."""

import statistics
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from typing import Any

from raymr.base.errors import (
    CrashError,
    ReplacedError,
    RestartError,
    RunError,
    ShardsLostError,
    UnreachableError,
)
from raymr.base.messages import Flag
from raymr.engine.scheduling.attempt import (
    DRIVER,
    Attempt,
    Call,
    Report,
    Runner,
    TakeChecksum,
    run_here,
)
from raymr.engine.scheduling.backlog import Backlog
from raymr.engine.scheduling.lifetimes import claim, count_readers, mark_read
from raymr.engine.scheduling.redone import Likeness, likeness
from raymr.engine.settings import Settings
from raymr.engine.shipping.resident import residents_of, take_unclaimed
from raymr.engine.shuffle.mapper import Route
from raymr.engine.shuffle.reducer import ShardRef
from raymr.engine.stats import Span, Stage, Stats
from raymr.engine.stores.store import Ref, Store
from raymr.engine.task import Feed, Made, NodeId, Quota, Shard, Sliceable, Stored, Task

# A task that has brought down this many actors will bring down the next one too.
MAX_CRASHES = 4
# One dead node can cost a task its inputs several times, as the loss is found out.
MAX_LOSSES = 20
# A task is run a second time once it has taken this many times its stage's median...
STRAGGLER_FACTOR = 4
# ...and at least this long, which leaves room for compiling kernels.
STRAGGLER_SECONDS = 10.0
POLL_SECONDS = 0.25


class Scheduler:
    def __init__(self, runner: Runner, settings: Settings, stats: Stats, run: str) -> None:
        self.runner = runner
        self.settings = settings
        self.stats = stats
        self.run = run
        self.kept = residents_of(run).kept
        self.on_progress: list[Callable[[], object]] = []
        self.checksum: TakeChecksum | None = None  # if a task may vary
        self.may_restart = False
        self.has_delivered = False  # rows have reached the user
        self.backlog = Backlog()
        self.local: deque[Task] = deque()  # for the driver itself
        self.blocked: list[Task] = []  # until lost inputs have been made again, or a quota has room
        self.unread: set[Task] = set()  # last tasks, none of whose chunks has been fetched
        self.running: dict[Attempt, Task] = {}
        self.unfinished: dict[Task, Stage] = {}
        self.errors: dict[Task, Exception] = {}
        self.made: list[Stored] = []
        self.borrowed: dict[Stored, Ref] = {}  # copies of cached chunks that another store holds
        self.speculated: set[Task] = set()  # those that have been started a second time
        # For each failure of a task, the nodes whose loss may have caused it.
        self.failures: defaultdict[tuple[Task, str], list[set[NodeId]]] = defaultdict(list)

    @property
    def store(self) -> Store:
        return self.runner.store

    def stage_of(self, attempt: Attempt) -> Stage:
        return self.unfinished[self.running[attempt]]

    def submit(self, task: Task, stage: Stage, urgent: bool = False) -> None:
        count_readers([task])
        self.unfinished[task] = stage
        self._enqueue(task, urgent)

    def withdraw(self, tasks: Iterable[Task]) -> None:
        """Those of the tasks that have not started never will."""
        self._unblock()
        for task in self.backlog.withdraw(set(tasks)):
            del self.unfinished[task]

    def finish(self, task: Task) -> list[Shard]:
        """Work until `task` is done. Errors surface in task order, however the race went."""
        while task in self.unfinished:
            if task in self.errors:
                raise self.errors[task]
            self._dispatch()
            if not any(attempt.outcome for attempt in self.running):
                self._tell_progress()
                self.runner.wait(POLL_SECONDS)
            self._collect()
        assert task.outputs is not None
        return task.outputs

    def poll(self) -> None:
        """Keep the actors busy while the driver has work of its own."""
        if self.runner.works_in_background:
            self.runner.wait(0)
            self._collect()
            self._dispatch()

    def fetch(self, shard: Shard) -> Any:  # noqa: ANN401 (only the caller knows its type)
        stored = shard.stored
        losses = 0
        while losses < MAX_LOSSES:
            if not self._has(shard):
                self._remake(stored.task, self.stats.stages[-1])
                self.finish(stored.task)
            outputs = stored.task.outputs or ()
            if stored.task in self.unread and all(new.stored is not stored for new in outputs):
                raise ReplacedError
            try:
                wanted = self._ref_of(shard)
                chunk = self._load(self.store, wanted.ref)
            except ShardsLostError:
                self._lose(stored)
                losses = self._count_failure(stored.task, "lost output", _holders([stored]))
            else:
                self.unread.discard(stored.task)
                return wanted.cut(chunk)
        raise RunError(f"The output of {stored.task.name} was lost {MAX_LOSSES} times.")

    def close(self) -> None:
        for attempt in self.running:
            self.runner.cancel(attempt)
        self.running.clear()
        self.borrowed.clear()
        for stored in self.made:
            if not stored.is_cached:
                stored.ref = None

    def _enqueue(self, task: Task, urgent: bool) -> None:
        if not task.on_driver:
            self.backlog.add(task, urgent, by_node=len(self.runner.nodes) > 1)
        elif urgent:
            self.local.appendleft(task)
        else:
            self.local.append(task)

    def _dispatch(self) -> None:
        self.runner.want(len(self.backlog) + len(self.running))
        if self.local:
            task = self.local.popleft()
            if self._has_inputs(task):
                self._start(task, None)
        if any(attempt.outcome for attempt in self.running):
            return
        if self.backlog:
            served = self.runner.served
            for node, idle_seconds in self.runner.free():
                self._give_task(node, idle_seconds, served)
        if self.settings.speculate and not self.backlog:
            self._speculate()

    def _give_task(self, node: NodeId, idle_seconds: float, served: Container[NodeId]) -> None:
        """Start the next task whose inputs exist on a free actor of this node."""
        while self.backlog:
            task = self.backlog.take(node, idle_seconds, served)
            if task is None:
                return
            if any(map(self._is_used_up, task.quotas)):
                self.blocked.append(task)
            elif self._has_inputs(task):
                if not self._start(task, node):
                    self._enqueue(task, urgent=True)
                return

    def _is_used_up(self, quota: Quota) -> bool:
        return sum(quota in task.quotas for task in self.running.values()) >= quota.tasks

    def _has_inputs(self, task: Task) -> bool:
        """Whether the task's inputs exist. If not, block it and recompute the lost ones."""
        makers = dict.fromkeys(shard.stored.task for shard in task.reads() if not self._has(shard))
        for maker in makers:
            if maker in self.errors:
                self.errors[task] = self.errors[maker]
            self._remake(maker, self.unfinished[task])
        if makers:
            self.blocked.append(task)
        return not makers

    def _unblock(self) -> None:
        while self.blocked:
            self._enqueue(self.blocked.pop(), urgent=True)

    def _has(self, shard: Shard) -> bool:
        stored = shard.stored
        if stored.ref is None or stored.store is None:
            return False
        if self.store.can_read(stored.store) or stored in self.borrowed:
            return True
        if stored.store.is_alive:
            with suppress(ShardsLostError):
                self._bring(stored, self._load(stored.store, stored.ref))
                return True
        return False

    def _bring(self, stored: Stored, chunk: Sliceable) -> None:
        """From another store. A cache keeps its own copy, which may outlive this store."""
        ref = self.store.put(chunk)
        if stored.is_cached:
            self.borrowed[stored] = ref
        else:
            stored.ref = ref
            stored.store = self.store

    def _load(self, store: Store, ref: Ref) -> Sliceable:
        (chunk,) = store.get([ref])
        self.kept |= take_unclaimed()
        return chunk

    def _ref_of(self, shard: Shard) -> ShardRef:
        ref = self.borrowed.get(shard.stored, shard.stored.ref)
        assert ref
        return ShardRef(ref, shard.start, shard.stop, shard.nbytes)

    def _lose(self, stored: Stored) -> None:
        if self.borrowed.pop(stored, None) is None:
            stored.ref = None

    def _remake(self, task: Task, stage: Stage) -> None:
        if task not in self.unfinished:
            self.stats.retries += 1
            self.submit(task, stage, urgent=True)

    def _start(self, task: Task, node: NodeId) -> bool:
        inputs = [
            part if isinstance(part, Feed) else [*map(self._ref_of, part)] for part in task.inputs
        ]
        task.settings = task.settings or self.settings
        task.run = task.run or self.run
        checksum = self.checksum if self.runner.can_lose_nodes and not task.on_driver else None
        call = Call(task.name, task.function, inputs, task.settings, self.run, checksum)
        attempt = run_here(call, self.store) if task.on_driver else self.runner.start(call, node)
        if attempt:
            self.running[attempt] = task
            self._count_copies(task, node)
        return attempt is not None

    def _count_copies(self, task: Task, node: NodeId) -> None:
        """A node gets the whole of each chunk that it reads a part of, and gets it once."""
        if not node:
            return
        for shard in task.reads():
            stored = shard.stored
            if stored.holders and node not in stored.holders:
                stored.holders += (node,)
                self.stats.tally.bytes_between_nodes += stored.nbytes

    def _speculate(self) -> None:
        for attempt, task in list(self.running.items()):
            taken = self.runner.now() - attempt.started
            if taken < STRAGGLER_SECONDS or task in self.speculated or attempt.outcome:
                continue
            if attempt.actor == DRIVER:  # it could not be stopped, so a twin would gain nothing
                continue
            if task.quotas:
                continue
            usual = [s.end - s.start for s in self.unfinished[task].spans if s.status == "done"]
            if taken > STRAGGLER_FACTOR * statistics.median(usual or [STRAGGLER_SECONDS]):
                self.runner.want(len(self.running) + 1)
                free = self.runner.free()
                if free and all(map(self._has, task.reads())) and self._start(task, free[0][0]):
                    self.speculated.add(task)
                    self.stats.retries += 1

    def _collect(self) -> None:
        for attempt in [attempt for attempt in self.running if attempt.outcome]:
            if attempt in self.running:  # unless its twin won a moment ago
                self._unblock()
                self._settle(attempt)

    def _settle(self, attempt: Attempt) -> None:
        task = self.running[attempt]
        outcome = attempt.outcome
        if isinstance(outcome, Report):
            self._succeed(attempt, task, outcome)
        elif isinstance(outcome, CrashError):
            self._retry(attempt, "crashed", MAX_CRASHES, {attempt.node})
        elif isinstance(outcome, ShardsLostError):
            self._retry(attempt, "lost input", MAX_LOSSES, self._lose_inputs(task, outcome))
        elif isinstance(outcome, UnreachableError) and attempt.actor != DRIVER:
            self._end(attempt, "relayed")
            self._relay(task)
        elif outcome is not None:
            self._end(attempt, "failed")
            if task not in self.running.values():  # or its twin may yet succeed
                unreachable = isinstance(outcome, UnreachableError)
                self.errors[task] = RunError(*outcome.args) if unreachable else outcome

    def _lose_inputs(self, task: Task, error: ShardsLostError) -> set[NodeId]:
        """Forget the inputs that the error names. Returns the nodes that held any lost one."""
        for shard in filter(self._has, task.reads()):
            if str(self._ref_of(shard).ref) in error.args:
                self._lose(shard.stored)
        return _holders(shard.stored for shard in task.reads() if shard.stored.ref is None)

    def _end(self, attempt: Attempt, status: str) -> Task:
        task = self.running.pop(attempt)
        start = attempt.started - self.stats.started
        end = self.runner.now() - self.stats.started
        self.unfinished[task].spans.append(Span(task.name, attempt.actor, start, end, status))
        return task

    def _retry(self, attempt: Attempt, status: str, limit: int, nodes: set[NodeId]) -> None:
        task = self._end(attempt, status)
        if task in self.running.values():
            return
        if self._count_failure(task, status, nodes) >= limit:
            self.errors[task] = RunError(
                f"Gave up on {task.name} after {limit} attempts ({status}): {attempt.outcome} "
                "If actors run out of memory, lower ",
                Flag("memory"),
                " or ",
                Flag("workers"),
                ".",
            )
        else:
            self.speculated.discard(task)
            self.stats.retries += 1
            self._enqueue(task, urgent=True)

    def _count_failure(self, task: Task, status: str, nodes: set[NodeId]) -> int:
        """How often the task has failed in this way, other than through a drained node.

        Earlier failures are judged again, since Ray may learn only later why a node has gone.
        """
        failures = self.failures[task, status]
        failures.append(nodes)
        return sum(not any(map(self.runner.was_drained, suspects)) for suspects in failures)

    def _relay(self, task: Task) -> None:
        """Read the task's feeds here, and pass them on as shards."""
        stage = self.unfinished[task]
        inputs = []
        for part in task.inputs:
            if isinstance(part, Feed):
                reader = Task(task.name, iter, [part], on_driver=True)
                self.submit(reader, stage, urgent=True)
                part = self.finish(reader)
                claim(part)
            inputs.append(part)
        task.inputs = inputs
        self._enqueue(task, urgent=True)

    def _succeed(self, attempt: Attempt, task: Task, report: Report) -> None:
        first_time = task.outputs is None
        self._end(attempt, "done" if first_time else "remade")
        for twin in [other for other, same in self.running.items() if same is task]:
            self._end(twin, "overtaken")
            self.runner.cancel(twin)
        stage = self.unfinished.pop(task)
        self.kept |= attempt.kept
        task.kept.append(self.kept)
        if first_time:
            self.stats.tally.add(report.tally)
            stage.done = min(stage.done + 1, stage.tasks)
        found = likeness(task.made, report.made)
        if task.outputs is None or self._is_replaced(task, found):
            task.made = report.made
            task.outputs = [_new_shard(task, made, attempt.node) for made in report.made]
        for shard, ref in zip([s for s in task.outputs if s.rows], attempt.refs, strict=True):
            # Renew all its chunks: they shared the lost node, though only some were missed so far.
            if found is Likeness.SAME or not self._has(shard):
                shard.stored.ref = ref
                shard.stored.store = attempt.store or self.store
                shard.stored.holders = (attempt.node,) if attempt.node else ()
                self.made.append(shard.stored)
            if ref.on_disk:
                self.stats.tally.bytes_spilled += shard.nbytes
        task.is_counted = False
        mark_read(task.reads())
        self._tell_progress()

    def _tell_progress(self) -> None:
        if self.stats.stages:
            for callback in self.on_progress:
                callback()

    def _is_replaced(self, task: Task, found: Likeness) -> bool:
        """Whether a redone task's output replaces the old. No reader may get a mixture of both."""
        if found is Likeness.SAME:
            return False
        if task in self.unread:
            return True
        is_cached = task.run != self.run
        if self.may_restart and not (self.has_delivered or is_cached):
            raise RestartError
        if found is Likeness.DIFFERENT:
            raise RunError(
                f"{task.name} gave other rows when it was run again after a fault. "
                "Make your functions deterministic, for example by seeding them from the record."
            )
        return False


def _holders(chunks: Iterable[Stored]) -> set[NodeId]:
    return {node for stored in chunks for node in stored.holders}


def _new_shard(task: Task, made: Made, node: NodeId) -> Shard:
    owner = made.label.node if isinstance(made.label, Route) else None
    stored = Stored(task, made.rows, made.rows, node=owner or node, nbytes=made.nbytes)
    return Shard(stored, 0, made.rows, made.nbytes, made.label)
