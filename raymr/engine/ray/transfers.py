"""Fetching objects from other nodes. Ray itself would wait for ever on a link that is cut."""

import time
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import GetTimeoutError
from ray.experimental import get_object_locations

from raymr.base.errors import RunError
from raymr.base.units import KB
from raymr.engine.ray.traffic import bytes_received

STALL_SECONDS = 120
LOOK_SECONDS = 2
# Ray's pings and repeated requests use the same connection, but come to less than this.
PROGRESS_BYTES = 64 * KB

Node = dict[str, Any]  # an entry of `ray.nodes()`


def get(objects: list[ray.ObjectRef]) -> list[object]:
    """`ray.get`, which fails once nothing has come from the objects' nodes for too long."""
    transfer = Transfer(objects)
    while True:
        # A `get` that times out discards what has come of an object, unless a `wait` wants it too.
        transfer.request()
        with suppress(GetTimeoutError):
            return ray.get(objects, timeout=LOOK_SECONDS)
        transfer.check()


class Transfer:
    """It makes progress when an object arrives, or when bytes do from a node that has one."""

    def __init__(self, objects: list[ray.ObjectRef]) -> None:
        self._missing = list(set(objects))
        self._moved_at = time.monotonic()
        self._received = 0

    def request(self) -> None:
        if self._missing:
            arrived, self._missing = ray.wait(
                self._missing, num_returns=len(self._missing), timeout=0
            )
            if arrived:
                self._moved_at = time.monotonic()

    def check(self) -> None:
        nodes = {node["NodeID"]: node for node in ray.nodes()}
        here = nodes.pop(ray.get_runtime_context().get_node_id())
        senders = [nodes[sender] for sender in self._senders(here) if sender in nodes]
        addresses = {sender["NodeManagerAddress"] for sender in senders}
        received = bytes_received(here["ObjectManagerPort"], addresses)
        # The count falls when a connection closes, and then starts from there.
        self._received = min(self._received, received)
        if not senders or received - self._received >= PROGRESS_BYTES:
            self._moved_at = time.monotonic()
            self._received = received
        elif time.monotonic() - self._moved_at > STALL_SECONDS:
            raise RunError(
                f"A transfer from {' or '.join(map(_name, senders))} to {_name(here)} has made no "
                f"progress for {STALL_SECONDS} s. Check that these nodes can reach each other, "
                "on Ray's object manager ports too, or take one of them out of the cluster."
            )

    def _senders(self, here: Node) -> list[str]:
        """An object that is on this node's disk needs none, however long it takes to read."""
        senders: set[str] = set()
        with suppress(GetTimeoutError):
            for found in get_object_locations(self._missing, 1000 * STALL_SECONDS).values():
                if here["NodeID"] not in found["node_ids"]:
                    senders.update(found["node_ids"])
        return sorted(senders)


def _name(node: Node) -> str:
    host, address = node["NodeManagerHostname"], node["NodeManagerAddress"]
    return f"{host} ({address}, node {node['NodeID'][:8]})"
