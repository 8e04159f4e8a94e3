"""The cluster's nodes, as Ray has lately reported them."""

import math
import time
from typing import Any

import ray

from raymr.engine.task import NodeId

# Asking takes milliseconds, and the scheduler wants to know for every task.
FRESH_SECONDS = 1


class Nodes:
    def __init__(self) -> None:
        self._resources: dict[NodeId, dict[str, Any]] = {}
        self._asked = -math.inf

    @property
    def cpus(self) -> dict[NodeId, int]:
        """Of the nodes that have any."""
        counts = {node: int(own.get("CPU", 0)) for node, own in self._alive().items()}
        return {node: count for node, count in counts.items() if count}

    @property
    def shared_bytes(self) -> int:
        """The object store's size, if there is only one."""
        sizes = [int(own.get("object_store_memory", 0)) for own in self._alive().values()]
        return sizes[0] if len(sizes) == 1 and self.cpus else 0

    def _alive(self) -> dict[NodeId, dict[str, Any]]:
        if time.monotonic() - self._asked > FRESH_SECONDS:
            self._resources = {n["NodeID"]: n["Resources"] for n in ray.nodes() if n["Alive"]}
            self._asked = time.monotonic()
        return self._resources
