"""Chunks in Ray's object store and, on a single node, in files once that is full."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import ClassVar

import ray
from ray.exceptions import ObjectLostError

from raymr.base.errors import ShardsLostError
from raymr.base.units import KB
from raymr.engine.ray import cluster, transfers
from raymr.engine.ray.nodes import Nodes
from raymr.engine.ray.overflow import Overflow, Room
from raymr.engine.stores.ledger import Ledger
from raymr.engine.stores.store import OnHeap, Ref, Store
from raymr.engine.task import Storable

# Ray starts to spill when its store is 80% full.
STORE_SHARE = 0.7
# An object needs its space in one piece, which a store in use does not have for a large one.
TASK_SHARE = 1 / 16
# A smaller chunk of the driver's travels with each call, as one that an actor returns does.
INLINED_BYTES = 100 * KB
LOSSES = ObjectLostError, FileNotFoundError


@dataclass(eq=False)
class InObjectStore:
    reference: ray.ObjectRef

    on_disk: ClassVar[bool] = False
    shares_memory: ClassVar[bool] = True

    def __str__(self) -> str:
        return self.reference.hex()

    def load(self) -> object:
        return transfers.get([self.reference])[0]


class RayStore:
    def __init__(self, nodes: Nodes, overflow: Overflow) -> None:
        self._nodes = nodes
        self._overflow = overflow
        self._connection = cluster.connection()
        self._held = Ledger()

    @property
    def is_alive(self) -> bool:
        return self._connection == cluster.connection()

    def can_read(self, other: Store) -> bool:
        return other is self

    def put(self, chunk: Storable) -> Ref:
        if chunk.nbytes < INLINED_BYTES:
            return OnHeap(copy(chunk))
        room = self.room(promised=0, writers=1)
        if chunk.nbytes <= room.nbytes:
            return self._held.count(InObjectStore(ray.put(chunk)), chunk.nbytes)
        (file,) = room.claim(1)
        file.save(chunk)
        return file

    def get(self, refs: Sequence[Ref]) -> list[object]:
        return fetch(refs)

    def room(self, promised: float, writers: int) -> Room:
        """For one attempt. Other nodes could not see files, so with several, Ray has to spill."""
        size = self._nodes.shared_bytes
        if not size:
            return Room(math.inf)
        free = STORE_SHARE * size - self._held.nbytes - promised
        return self._overflow.room(min(free / writers, TASK_SHARE * size))

    def claim(self, objects: list[ray.ObjectRef], sizes: list[int], room: Room) -> list[Ref]:
        """A reference for each of an attempt's chunks: first its objects, then its files."""
        held = map(self._held.count, map(InObjectStore, objects), sizes)
        return [*held, *room.claim(len(sizes) - len(objects))]


def fetch(refs: Sequence[Ref]) -> list[object]:
    """All the objects come in one request."""
    try:
        objects = [ref.reference for ref in refs if isinstance(ref, InObjectStore)]
        chunks = iter(transfers.get(objects) if objects else [])
        return [next(chunks) if isinstance(ref, InObjectStore) else ref.load() for ref in refs]
    except LOSSES:
        raise lost_among(refs) from None


def lost_among(refs: Sequence[Ref]) -> ShardsLostError:
    return ShardsLostError(*(str(ref) for ref in refs if _is_lost(ref)))


def _is_lost(ref: Ref) -> bool:
    try:
        ref.load()
    except LOSSES:
        return True
    return False
