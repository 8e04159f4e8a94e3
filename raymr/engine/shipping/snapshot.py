"""A value as the driver had it at one moment, for every task that needs it, then or later."""

import pickle
import uuid
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from raymr.base.units import KB
from raymr.engine.process import this_process
from raymr.engine.ray import cluster
from raymr.engine.settings import Settings
from raymr.engine.shipping import pickling
from raymr.engine.stores.spill import Spilled, SpillFiles
from raymr.kernels.compiled import Array

if TYPE_CHECKING:
    from ray import ObjectRef

# A smaller one travels with each task, and is not worth a place on disk.
SMALL_BYTES = 64 * KB


class InRay(NamedTuple):
    connection: str | None
    ref: "ObjectRef"


class Snapshot:
    """With `shared_arrays`, a node's actors read its arrays in place, and cannot write them."""

    def __init__(
        self, value: object, shared_arrays: bool = False, anew: type | None = None
    ) -> None:
        arrays: list[Array] = []

        def copy(buffer: pickle.PickleBuffer) -> None:
            arrays.append(np.frombuffer(bytes(buffer.raw()), np.uint8))

        data = pickling.dumps(value, copy if shared_arrays else None, anew)
        parts = [np.frombuffer(data, np.uint8), *arrays]
        self.key = uuid.uuid4().hex
        self._is_small = sum(part.nbytes for part in parts) < SMALL_BYTES
        # The pickle and its arrays. In an actor, a large snapshot has only the copy in Ray.
        self._parts: list[Array] | Spilled | None = parts
        self._in_ray: InRay | None = None

    def load(self) -> Any:  # noqa: ANN401 (as pickle's)
        if self._parts is None and self._in_ray:
            data, *arrays = cluster.get(self._in_ray.ref)
        else:
            data, *arrays = self._read()
        return pickling.loads(data.data, arrays, updates_classes=True)

    def retire(self, settings: Settings) -> None:
        """From now on it serves only to redo lost work, so it leaves memory."""
        if not self._is_small:
            files = this_process.snapshot_files = this_process.snapshot_files or SpillFiles()
            self._parts = files.add(settings, self._parts)
            self._in_ray = None

    def discard(self) -> None:
        """Its run's tasks refer to it until Python collects their cycles, which may take long."""
        self._parts = self._in_ray = None

    def __getstate__(self) -> dict[str, object]:
        if self._is_small:
            return vars(self)
        if not self._in_ray or self._in_ray.connection != cluster.connection():
            self._in_ray = InRay(cluster.connection(), cluster.put(self._read()))
        return vars(self) | {"_parts": None}

    def _read(self) -> list[Array]:
        """A discarded snapshot has no parts."""
        return self._parts.load() if isinstance(self._parts, Spilled) else self._parts or []
