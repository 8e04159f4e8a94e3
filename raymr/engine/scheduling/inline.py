"""The runner that needs no Ray: tasks run in this process, one after another."""

import time

from raymr.engine.scheduling.attempt import Attempt, Call, run_here
from raymr.engine.settings import Settings
from raymr.engine.stores.ledger import Ledger
from raymr.engine.stores.store import HeapStore
from raymr.engine.task import NodeId


class InlineRunner:
    """Serves one run."""

    name = "inline"
    can_lose_nodes = False
    works_in_background = False
    served = (None,)

    def __init__(self, settings: Settings, heap: Ledger) -> None:
        self.store = HeapStore(settings, heap)
        self.workers = settings.workers or 1
        self.shared_bytes = settings.memory_bytes

    def now(self) -> float:
        return time.monotonic()

    def want(self, actors: int) -> None:
        pass

    @property
    def nodes(self) -> dict[NodeId, int]:
        return {None: 1}

    def free(self) -> list[tuple[NodeId, float]]:
        return [(None, 0)]

    def start(self, call: Call, node: NodeId) -> Attempt:
        return run_here(call, self.store)

    def wait(self, seconds: float) -> None:
        pass

    def cancel(self, attempt: Attempt) -> None:
        pass

    def protect_from_kill(self) -> None:
        pass

    def was_drained(self, node: NodeId) -> bool:
        return False
