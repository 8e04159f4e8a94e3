"""The tasks that wait for an actor, each beside the node that has most of its input."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Container
from typing import NamedTuple

from raymr.base.units import MB
from raymr.engine.task import NodeId, Task

# An actor takes another node's task once it has been idle for as long as the input would take to
# arrive at this rate. The rate is low because reading part of an object transfers all of it.
PATIENT_BYTES_PER_SECOND = 4 * MB
MAX_PATIENCE_SECONDS = 3.0


class Waiting(NamedTuple):
    turn: int
    task: Task
    patience: float


class Backlog:
    """Tasks are taken in the order in which they came, as far as their nodes allow."""

    def __init__(self) -> None:
        self._queues: defaultdict[NodeId, deque[Waiting]] = defaultdict(deque)
        self._turns = itertools.count(1)
        self._length = 0  # a large cluster has too many queues to add them up each time
        self._helping: set[NodeId] = set()  # nodes that have waited once, and need not again

    def __len__(self) -> int:
        return self._length

    def add(self, task: Task, urgent: bool, by_node: bool) -> None:
        held = Counter[NodeId]()
        if by_node:
            for shard in task.reads():
                held[shard.stored.node] += shard.nbytes
        node, size = held.most_common(1)[0] if held else (task.node, task.size)
        queue = self._queues[node if size else None]
        turn = next(self._turns)
        patience = min(size / PATIENT_BYTES_PER_SECOND, MAX_PATIENCE_SECONDS)
        if urgent:
            queue.appendleft(Waiting(-turn, task, patience))
        else:
            queue.append(Waiting(turn, task, patience))
        self._length += 1

    def withdraw(self, tasks: Container[Task]) -> list[Task]:
        """Those of the tasks that were waiting."""
        found = []
        for node, queue in self._queues.items():
            found += [waiting.task for waiting in queue if waiting.task in tasks]
            self._queues[node] = deque(waiting for waiting in queue if waiting.task not in tasks)
        self._length -= len(found)
        return found

    def take(self, node: NodeId, idle_seconds: float, served: Container[NodeId]) -> Task | None:
        """A task for this node, or else one from a node that has no actor or has fallen behind."""
        nearby = [queue for queue in (self._queues[node], self._queues[None]) if queue]
        if nearby:
            return self._hand_out(min(nearby, key=lambda queue: queue[0].turn).popleft())
        others = {other: queue for other, queue in self._queues.items() if queue}
        for other in others:
            if other not in served:
                return self._hand_out(others[other].popleft())
        longest = max(others.values(), key=len, default=None)
        if not longest or (longest[-1].patience > idle_seconds and node not in self._helping):
            return None
        if longest[-1].patience == MAX_PATIENCE_SECONDS:
            self._helping.add(node)
        return self._hand_out(longest.pop())

    def _hand_out(self, waiting: Waiting) -> Task:
        self._length -= 1
        if not self._length:
            self._helping.clear()
        return waiting.task
