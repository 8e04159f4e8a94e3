"""The runner on Ray: one run's use of the pool, under the settings that the run began with."""

import time
from collections import Counter

from raymr.engine.machine import private_store_bytes
from raymr.engine.ray.pool import ActorPool
from raymr.engine.scheduling.attempt import Attempt, Call
from raymr.engine.settings import Settings
from raymr.engine.task import NodeId

# On a Ray that others share, tasks that have waited this long ask for more actors than there are
# CPUs. An autoscaler adds nodes only for such requests.
BACKLOG_SECONDS = 3


class RayRunner:
    name = "ray"
    works_in_background = True

    def __init__(self, pool: ActorPool, settings: Settings, run: str) -> None:
        self._pool = pool
        self._settings = settings
        self._run = run
        self.store = pool.store
        self.can_lose_nodes = pool.can_lose_nodes
        self._caught_up = time.monotonic()

    @property
    def workers(self) -> int:
        return self._settings.workers or max(1, sum(self._pool.nodes.cpus.values()))

    @property
    def shared_bytes(self) -> int:
        if self._pool.is_private:
            return private_store_bytes(self._settings)
        return self._pool.nodes.shared_bytes

    @property
    def nodes(self) -> dict[NodeId, int]:
        """Until all actors have started, the CPUs stand for them."""
        started = Counter[NodeId](filter(None, self._pool.actor_nodes))
        found = started if started.total() >= self.workers else self._pool.nodes.cpus
        return dict(sorted(found.items(), key=str))

    @property
    def served(self) -> set[NodeId]:
        nodes = set(self._pool.actor_nodes)
        return nodes | self._pool.nodes.cpus.keys() if None in nodes else nodes

    def now(self) -> float:
        return time.monotonic()

    def want(self, actors: int) -> None:
        nodes = self._pool.actor_nodes
        started = len(nodes) - nodes.count(None)
        if not nodes or actors <= started:
            self._caught_up = self.now()
        is_behind = self.now() - self._caught_up > BACKLOG_SECONDS
        may_grow = self.can_lose_nodes and not self._settings.workers
        allowed = 2 * self.workers if is_behind and may_grow else self.workers
        self._pool.want(self._run, actors, allowed)

    def free(self) -> list[tuple[NodeId, float]]:
        now = self.now()
        return [(member.node, now - member.free_since) for member in self._pool.free(self._run)]

    def start(self, call: Call, node: NodeId) -> Attempt | None:
        return self._pool.start(call, node)

    def wait(self, seconds: float) -> None:
        self._pool.wait(seconds)
        if seconds:  # or the driver is at work, and may be half way through a line of its own
            self._pool.show_printed()

    def cancel(self, attempt: Attempt) -> None:
        self._pool.cancel(attempt)

    def protect_from_kill(self) -> None:
        self._pool.protect_from_kill(self._run)

    def was_drained(self, node: NodeId) -> bool:
        return self._pool.nodes.was_drained(node)

    def close(self) -> None:
        if self.store.is_alive:
            try:
                self._pool.finish(self._run)
            finally:
                self._pool.show_printed()
