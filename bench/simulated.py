"""A runner whose clock is simulated, for the 100-node case and for tests of the scheduler."""

import heapq
import itertools
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field

from raymr.base.errors import CrashError, ShardsLostError
from raymr.engine.scheduling.attempt import Attempt, Call, Report, choose_work, execute
from raymr.engine.task import Storable


@dataclass(eq=False)
class OnNode:
    chunk: object
    nbytes: int
    node: str
    on_disk = False
    shares_memory = True

    def __str__(self) -> str:
        return f"chunk {id(self)}"

    def load(self) -> object:
        return self.chunk


@dataclass
class SimulatedRunner:
    """It is its running store. A call is carried out as it starts, and is done `seconds` later."""

    nodes: dict[str, int]
    seconds: Callable[[Call, str], float] = lambda call, node: 1.0
    losses: dict[str, float] = field(default_factory=dict)  # the time at which a node dies
    drained: Container[str] = ()  # the nodes whose loss is announced
    name = "ray"
    can_lose_nodes = is_alive = works_in_background = True
    shared_bytes = 0

    def __post_init__(self) -> None:
        self.store = self
        self.served = self.nodes
        self.workers = sum(self.nodes.values())
        self.clock = 0.0
        self.bytes_between_nodes = 0
        self._idle = {node: [0.0] * count for node, count in self.nodes.items()}
        self._copies: set[tuple[OnNode, str]] = set()
        self._ends: list[tuple[float, int, Attempt, Report | Exception]] = []
        self._turns = itertools.count()

    def now(self) -> float:
        return self.clock

    def want(self, actors: int) -> None:
        pass

    def free(self) -> list[tuple[str, float]]:
        return [(node, self.clock - since) for node, idle in self._idle.items() for since in idle]

    def start(self, call: Call, node: str) -> Attempt:
        self._idle[node].pop()
        for ref in (shard.ref for shard in call.shards):
            if ref.node != node and (ref, node) not in self._copies:
                self._copies.add((ref, node))
                self.bytes_between_nodes += ref.nbytes
        attempt = Attempt(node, node, self.clock)
        end = self.clock + self.seconds(call, node)
        try:
            outcome, attempt.refs = self.perform(call, node)
        except ShardsLostError as error:
            outcome = error
            end = self.clock
        heapq.heappush(self._ends, (end, next(self._turns), attempt, outcome))
        return attempt

    def perform(self, call: Call, node: str) -> tuple[Report, list[OnNode]]:
        *chunks, report = execute(call, choose_work(call, self.get))
        return report, [OnNode(chunk, chunk.nbytes, node) for chunk in chunks]

    def wait(self, seconds: float) -> None:
        ends = [end for end, *_ in self._ends[:1]]
        self.clock = min([self.clock + seconds, *ends, *self.losses.values()])
        dead = next((node for node, time in self.losses.items() if time <= self.clock), None)
        if dead:
            self._lose(dead)
        elif ends == [self.clock]:
            _, _, attempt, attempt.outcome = heapq.heappop(self._ends)
            self._idle[attempt.node].append(self.clock)

    def cancel(self, attempt: Attempt) -> None:
        if attempt.outcome is None:
            self._ends = sorted(entry for entry in self._ends if entry[2] is not attempt)
            self._idle[attempt.node].append(self.clock)

    def protect_from_kill(self) -> None:
        pass

    def was_drained(self, node: str) -> bool:
        return node in self.drained

    def can_read(self, other: object) -> bool:
        return other is self

    def put(self, chunk: Storable) -> OnNode:
        return OnNode(chunk, chunk.nbytes, next(iter(self.nodes)))

    def get(self, refs: Sequence[OnNode]) -> list[object]:
        if lost := [str(ref) for ref in refs if ref.node not in self.nodes]:
            raise ShardsLostError(*lost)
        return [ref.load() for ref in refs]

    def _lose(self, node: str) -> None:
        for attempt in [running for _, _, running, _ in self._ends if running.node == node]:
            self.cancel(attempt)
            attempt.outcome = CrashError(f"{node} died.")
        del self.losses[node], self.nodes[node], self._idle[node]
