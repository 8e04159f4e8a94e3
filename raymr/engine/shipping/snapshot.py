"""A value as the driver had it at one moment, for every task that needs it, then or later."""

import uuid
from typing import Any

import numpy as np

from raymr.base.units import KB
from raymr.engine.ray import cluster
from raymr.engine.settings import Settings
from raymr.engine.shipping import pickling
from raymr.engine.stores.spill import Spilled, SpillFiles

# A smaller one travels with each task, and is not worth a place on disk.
SMALL_BYTES = 64 * KB

_files = SpillFiles()


class Snapshot:
    """With `shared_arrays`, a node's actors read its arrays in place, and cannot write them."""

    def __init__(self, value: Any, shared_arrays: bool = False, anew: type | None = None) -> None:
        arrays: list[Any] = []

        def copy(buffer: Any) -> None:
            arrays.append(np.frombuffer(bytes(buffer.raw()), np.uint8))

        data = pickling.dumps(value, copy if shared_arrays else None, anew)
        self.key = uuid.uuid4().hex
        self._parts: Any = [np.frombuffer(data, np.uint8), *arrays]
        self._is_small = sum(part.nbytes for part in self._parts) < SMALL_BYTES
        self._ref: tuple[str | None, Any] | None = None

    def load(self) -> Any:
        data, *arrays = (
            cluster.get(self._ref[1]) if self._parts is None and self._ref else self._read()
        )
        return pickling.loads(data, arrays, updates_classes=True)

    def retire(self, settings: Settings) -> None:
        """From now on it serves only to redo lost work, so it leaves memory."""
        if not self._is_small:
            self._parts, self._ref = _files.add(settings, self._parts), None

    def discard(self) -> None:
        """Its run's tasks refer to it until Python collects their cycles, which may take long."""
        self._parts = self._ref = None

    def __getstate__(self) -> dict[str, Any]:
        if self._is_small:
            return vars(self)
        if not self._ref or self._ref[0] != cluster.connection():
            self._ref = cluster.connection(), cluster.put(self._read())
        return vars(self) | {"_parts": None}

    def _read(self) -> list[Any]:
        return self._parts.load() if isinstance(self._parts, Spilled) else self._parts
