"""Which runner a result gets, and how long Ray and its actors stay."""

import atexit
import dataclasses
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from raymr.engine import cluster
from raymr.engine.attempt import Runner
from raymr.engine.inline import InlineRunner
from raymr.engine.overflow import Overflow
from raymr.engine.resident import close_residents
from raymr.engine.settings import MB, Settings, parse_size

if TYPE_CHECKING:
    from raymr.engine.pool import ActorPool

# Below this, one process is done before a local Ray has started.
INLINE_BYTES = 32 * MB

_settings: ContextVar[Settings] = ContextVar("settings")
_inline = InlineRunner()
_running: list[None] = []


class RayLink:
    """This process's one pool of actors, and whether the Ray under it is raymr's to shut down."""

    def __init__(self) -> None:
        self.pool: ActorPool | None = None
        self.owned = False
        self._overflow: Overflow | None = None
        self.users = 0  # open `connect` blocks and running results
        self._connection: str | None = None
        self._lock = threading.RLock()

    @property
    def local(self) -> bool:
        return self._overflow is not None

    def open(self, settings: Settings) -> "ActorPool":
        from raymr.engine.pool import ActorPool

        with self._lock:
            self._forget_a_past_ray()
            if not cluster.connection():
                self._connect(settings)
            if self.pool is None:
                self.pool, self._connection = ActorPool(self._overflow), cluster.connection()
            self.pool.settings = settings
            self.pool.follow_driver()
            if self.local:
                self.pool.want(self.pool.workers)
            return self.pool

    def _forget_a_past_ray(self) -> None:
        """The caller may have shut it down, and started one of their own."""
        if self._connection != cluster.connection():
            if self._overflow:
                self._overflow.close()
            self.pool, self.owned, self._overflow = None, False, None

    def _connect(self, settings: Settings) -> None:
        address = settings.address or os.environ.get("RAY_ADDRESS") or "local"
        if address == "local":
            store = None if settings.store is None else parse_size(settings.store)
            overflow = Overflow(settings.spill_folder())
            cluster.start_local(store=store, spill=overflow.folder)
            self._overflow = overflow
        else:
            cluster.join(address)
        self.owned = True
        atexit.register(self.close)

    @contextmanager
    def used(self, then_close: bool) -> Iterator[None]:
        """The last user frees the CPUs. A private Ray stays warm for the next result."""
        with self._lock:
            if then_close and not self.users:
                self.close()  # a Ray left from earlier results has other settings
            self.users += 1
        try:
            yield
        finally:
            with self._lock:
                self.users -= 1
                if not self.users and (then_close or not self.local):
                    self.close()

    def close(self) -> None:
        atexit.unregister(self.close)
        self._forget_a_past_ray()
        if self.owned:
            cluster.stop()
            self._forget_a_past_ray()
        elif self.pool:
            self.pool.release()


_link = RayLink()


def current_settings() -> Settings:
    return _settings.get(None) or Settings()


@contextmanager
def connect(**settings: Any) -> Iterator[Settings]:
    """Run the block's results with these `Settings`, on actors that stay warm between them.

    An inner block changes settings and keeps the outer block's Ray.
    """
    chosen = dataclasses.replace(current_settings(), **settings)
    token = _settings.set(chosen)
    try:
        with _link.used(then_close=True):
            yield chosen
    finally:
        _settings.reset(token)


@contextmanager
def runner_for(settings: Settings, input_bytes: int, user_code: bool) -> Iterator[Runner]:
    named = settings.address or os.environ.get("RAY_ADDRESS") or cluster.connection()
    needs_ray = named or user_code or input_bytes > INLINE_BYTES
    with _residents_closed_by_last():
        if settings.engine == "inline" or (settings.engine == "auto" and not needs_ray):
            _inline.settings = settings
            yield _inline
            return
        with _link.used(then_close=False):
            pool = _link.open(settings)
            if user_code and not _link.local:
                cluster.ship_modules_beside_script()
            try:
                yield pool
            finally:
                if user_code and len(_running) == 1 and cluster.connection():
                    pool.finish()


@contextmanager
def _residents_closed_by_last() -> Iterator[None]:
    """A result may be asked for while another is being iterated."""
    _running.append(None)
    try:
        yield
    finally:
        _running.pop()
        if not _running:
            close_residents()
