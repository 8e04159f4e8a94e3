"""The cluster's nodes, as Ray has lately reported them."""

import math
import time

import ray
from ray.core.generated.common_pb2 import NodeDeathInfo  # type: ignore[attr-defined]

from raymr.engine.task import NodeId

# Asking takes milliseconds, and the scheduler wants to know for every task.
FRESH_SECONDS = 1
PLANNED_ENDS = (
    NodeDeathInfo.EXPECTED_TERMINATION,  # by SIGTERM, as from Kubernetes or `ray stop`
    NodeDeathInfo.AUTOSCALER_DRAIN_PREEMPTED,
    NodeDeathInfo.AUTOSCALER_DRAIN_IDLE,
)


class Nodes:
    def __init__(self) -> None:
        self._resources: dict[NodeId, dict[str, float]] = {}
        self._drained: set[NodeId] = set()
        self._asked = -math.inf

    @property
    def cpus(self) -> dict[NodeId, int]:
        """Of the nodes that have any."""
        counts = {node: int(resources.get("CPU", 0)) for node, resources in self._alive().items()}
        return {node: count for node, count in counts.items() if count}

    @property
    def shared_bytes(self) -> int:
        """The object store's size, if there is only one."""
        sizes = [
            int(resources.get("object_store_memory", 0)) for resources in self._alive().values()
        ]
        return sizes[0] if len(sizes) == 1 and self.cpus else 0

    def was_drained(self, node: NodeId) -> bool:
        if node not in self._drained:
            ended = (entry for entry in ray.nodes() if entry["DeathReason"] in PLANNED_ENDS)
            self._drained.update(entry["NodeID"] for entry in ended)
        return node in self._drained

    def note_draining(self) -> None:
        """Ray forgets that it was draining a node if that is killed before its deadline."""
        self._drained.update(ray._private.state.state.get_draining_nodes())

    def _alive(self) -> dict[NodeId, dict[str, float]]:
        if time.monotonic() - self._asked > FRESH_SECONDS:
            self._resources = {n["NodeID"]: n["Resources"] for n in ray.nodes() if n["Alive"]}
            self._asked = time.monotonic()
        return self._resources
