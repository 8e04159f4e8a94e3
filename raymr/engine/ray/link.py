"""A process's link to Ray, and how long Ray and its actors stay."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from raymr.base.units import parse_size
from raymr.engine.ray import cluster
from raymr.engine.ray.overflow import Overflow
from raymr.engine.settings import Settings

if TYPE_CHECKING:
    from raymr.engine.ray.pool import ActorPool
    from raymr.engine.ray.runner import RayRunner


class RayLink:
    """This process's one pool of actors, and whether the Ray under it is raymr's to shut down."""

    def __init__(self) -> None:
        self.pool: ActorPool | None = None
        self.owned = False  # raymr made the connection
        self.is_private = False  # raymr also started that Ray
        self._overflow: Overflow | None = None
        self.users = 0  # open sessions and running results
        self._connection: str | None = None
        self._started_with: tuple[object, ...] = ()
        self._lock = threading.RLock()

    def open(self, settings: Settings, run: str, folder: str) -> "RayRunner":
        """The actors will work in `folder`."""
        # These import Ray, which an inline run should not have to wait for.
        from raymr.engine.ray.pool import ActorPool
        from raymr.engine.ray.runner import RayRunner

        with self._lock:
            self._forget_a_past_ray()
            if not cluster.connection():
                self._connect(settings)
            if self.pool is None:
                self._overflow = self._overflow or Overflow(settings.spill_folder())
                self.pool = ActorPool(self._overflow, self.is_private)
                self._connection = cluster.connection()
            self.pool.follow_driver(folder)
            runner = RayRunner(self.pool, settings, run)
            if self.is_private:
                runner.want(runner.workers)
            return runner

    def _forget_a_past_ray(self) -> None:
        """The caller may have shut it down, and started one of their own."""
        if self._connection != cluster.connection():
            if self._overflow:
                self._overflow.close()
            self.pool = self._overflow = None
            self.owned = self.is_private = False

    def _connect(self, settings: Settings) -> None:
        address = settings.address or os.environ.get("RAY_ADDRESS") or "local"
        if address == "local":
            store = None if settings.store is None else parse_size(settings.store)
            overflow = Overflow(settings.spill_folder())
            cluster.start_local(store=store, spill=overflow.path)
            self._overflow = overflow
            self.is_private = True
        else:
            cluster.join(address)
        self.owned = True
        self._started_with = _ray_settings(settings)
        atexit.register(self.close)

    @contextmanager
    def in_use(self, session: Settings | None = None) -> Iterator[None]:
        """For a run, or for a session with these settings. The last user frees the CPUs.

        A private Ray stays warm, unless a session started it. One that is left from earlier runs
        holds their caches, so a session ends it only if it needs a Ray with other settings.
        """
        with self._lock:
            if session and not self.users and _ray_settings(session) != self._started_with:
                self.close()
            stays = not session or (self.owned and not self.users)
            self.users += 1
        try:
            yield
        finally:
            with self._lock:
                self.users -= 1
                if not self.users and not (stays and self.is_private):
                    self.close()

    def close(self) -> None:
        atexit.unregister(self.close)
        self._forget_a_past_ray()
        if self.pool and not self.is_private:
            self.pool.release()
        if self.owned:
            cluster.stop()
            self._forget_a_past_ray()


def _ray_settings(settings: Settings) -> tuple[object, ...]:
    return settings.address or os.environ.get("RAY_ADDRESS"), settings.store, settings.spill
