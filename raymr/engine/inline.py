"""The runner that needs no Ray: tasks run in this process, one after another."""

from copy import copy
from typing import Any

from raymr.engine.attempt import Attempt, Call, run_here
from raymr.engine.settings import Settings
from raymr.engine.spill import Held, Ledger, SpillFiles


class InlineRunner:
    """Holds chunks on the heap up to half of `memory`, and on disk beyond that.

    Copying shares arrays, but turns Python records into columns, as storing them on Ray does.
    """

    name = "inline"
    is_alive = True

    def __init__(self) -> None:
        self.settings = Settings()
        self.held = Ledger()
        self._files = SpillFiles()

    @property
    def workers(self) -> int:
        return self.settings.workers or 1

    @property
    def shared_bytes(self) -> int:
        return self.settings.memory_bytes

    def want(self, actors: int) -> None:
        pass

    def start(self, call: Call) -> Attempt:
        return run_here(call, self)

    def wait(self, seconds: float) -> None:
        pass

    def cancel(self, attempt: Attempt) -> None:
        pass

    def spare(self, run: str) -> None:
        pass

    def put(self, chunk: Any) -> Any:
        if self.held.nbytes + chunk.nbytes > self.settings.memory_bytes // 2:
            return self._files.add(self.settings, chunk)
        return self.held.hold(copy(chunk), chunk.nbytes)

    def load(self, refs: list[Any]) -> list[Any]:
        return [ref.value if isinstance(ref, Held) else ref.load() for ref in refs]
