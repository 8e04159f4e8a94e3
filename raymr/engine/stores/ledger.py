"""How much of a store is in use."""

import threading
import weakref
from typing import TypeVar

T = TypeVar("T")


class Ledger:
    """Counts the bytes behind references until they are dropped."""

    def __init__(self) -> None:
        self.nbytes = 0
        self._lock = threading.RLock()  # a finalizer may run while its own thread holds it

    def count(self, ref: T, nbytes: int) -> T:
        self._add(nbytes)
        weakref.finalize(ref, self._add, -nbytes)
        return ref

    def _add(self, nbytes: int) -> None:
        with self._lock:
            self.nbytes += nbytes
