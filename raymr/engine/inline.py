"""The runner that needs no Ray: tasks run in this process, one after another."""

import weakref
from copy import copy
from typing import Any

from raymr.engine.attempt import Attempt, Call, run_here
from raymr.engine.settings import Settings
from raymr.engine.spill import Held, Ledger, SpillFile


class InlineRunner:
    """Holds chunks on the heap up to `memory`, and on disk beyond that.

    Copying shares arrays but pickles Python records, so that, as on Ray, no step sees another's
    changes to them.
    """

    name = "inline"

    def __init__(self) -> None:
        self.settings = Settings()
        self.held = Ledger()
        self.spill: weakref.ref[SpillFile] | None = None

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

    def put(self, chunk: Any) -> Any:
        if self.held.nbytes + chunk.nbytes > self.settings.memory_bytes:
            # The file goes when its last chunk does.
            spill = (self.spill and self.spill()) or SpillFile(self.settings)
            self.spill = weakref.ref(spill)
            return spill.add(chunk)
        return self.held.hold(copy(chunk), chunk.nbytes)

    def load(self, refs: list[Any]) -> list[Any]:
        return [copy(ref.value) if isinstance(ref, Held) else ref.load() for ref in refs]
