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
from raymr.engine.resident import close_residents
from raymr.engine.settings import MB, Settings, parse_size

if TYPE_CHECKING:
    from raymr.engine.pool import ActorPool

# Below this, one process is done before a local Ray has started.
INLINE_BYTES = 32 * MB

_settings: ContextVar[Settings] = ContextVar("settings")
_inline = InlineRunner()


class RayLink:
    """This process's one pool of actors, and whether the Ray under it is raymr's to shut down."""

    def __init__(self) -> None:
        self.pool: ActorPool | None = None
        self.owned = False
        self.local = False
        self.users = 0  # open `connect` blocks and running results
        self._job: Any = None
        self._lock = threading.RLock()

    def open(self, settings: Settings) -> "ActorPool":
        with self._lock:
            import ray

            from raymr.engine.pool import ActorPool

            if not cluster.is_connected():
                self._connect(settings)
            context = ray.get_runtime_context()
            if self.pool is None or self._job != context.get_worker_id():
                self.pool, self._job = ActorPool(self.local), context.get_worker_id()
            self.pool.settings = settings
            self.pool.follow_driver()
            if self.local:
                self.pool.want(self.pool.workers)
            return self.pool

    def _connect(self, settings: Settings) -> None:
        address = settings.address or os.environ.get("RAY_ADDRESS") or "local"
        self.local = address == "local"
        if self.local:
            store = None if settings.store is None else parse_size(settings.store)
            cluster.start_local(store=store, spill=settings.spill)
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
        if self.owned:
            self.pool, self.owned, self.local = None, False, False
            cluster.stop()
        elif self.pool and cluster.is_connected():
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
    named = settings.address or os.environ.get("RAY_ADDRESS") or cluster.is_connected()
    needs_ray = named or user_code or input_bytes > INLINE_BYTES
    if settings.engine == "inline" or (settings.engine == "auto" and not needs_ray):
        _inline.settings = settings
        try:
            yield _inline
        finally:
            close_residents()
        return
    with _link.used(then_close=False):
        pool = _link.open(settings)
        if user_code and not _link.local:
            cluster.ship_modules_beside_script()
        try:
            yield pool
        finally:
            close_residents()
            if user_code and cluster.is_connected():
                pool.finish()
