"""Where chunks wait between stages: the interface, and the store that needs no Ray."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from raymr.engine.settings import Settings
from raymr.engine.stores.ledger import Ledger
from raymr.engine.stores.spill import SpillFiles
from raymr.engine.task import Storable


class Ref(Protocol):
    """Stands for one chunk, which is released when the last reference to this is dropped."""

    on_disk: ClassVar[bool]
    shares_memory: ClassVar[bool]  # so that a part of the chunk costs no more than its size

    def load(self) -> object: ...


class Store(Protocol):
    @property
    def is_alive(self) -> bool:
        """Whether its chunks can still be loaded."""

    def can_read(self, other: "Store") -> bool:
        """Whether that store's references serve here as they are."""

    def put(self, chunk: Storable) -> Ref: ...

    def get(self, refs: Sequence[Ref]) -> list[Any]:
        """The chunks, or `ShardsLostError` with the names of the references that are lost."""


@dataclass(eq=False)
class OnHeap:
    chunk: Storable

    on_disk: ClassVar[bool] = False
    shares_memory: ClassVar[bool] = True

    def load(self) -> Storable:
        return self.chunk


class HeapStore:
    """Holds one run's chunks on the heap up to half of `memory`, and on disk beyond that.

    `heap` also counts what earlier runs have left there in caches.
    Copying shares arrays, but turns Python records into columns, as storing them on Ray does.
    """

    is_alive = True

    def __init__(self, settings: Settings, heap: Ledger) -> None:
        self.settings = settings
        self._held = heap
        self._files = SpillFiles()

    def can_read(self, other: Store) -> bool:
        return isinstance(other, HeapStore)

    def put(self, chunk: Storable) -> Ref:
        if self._held.nbytes + chunk.nbytes > self.settings.memory_bytes // 2:
            return self._files.add(self.settings, chunk)
        return self._held.count(OnHeap(copy(chunk)), chunk.nbytes)

    def get(self, refs: Sequence[Ref]) -> list[object]:
        return [ref.load() for ref in refs]
