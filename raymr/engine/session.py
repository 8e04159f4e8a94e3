"""Which runner a result gets, and how long Ray and its actors stay."""

import atexit
import dataclasses
import itertools
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Any, Self

from raymr.base.errors import RunError
from raymr.base.secrets import without_secrets
from raymr.base.units import parse_size
from raymr.engine.ray import cluster
from raymr.engine.ray.overflow import Overflow
from raymr.engine.scheduling.attempt import Runner
from raymr.engine.scheduling.inline import InlineRunner
from raymr.engine.settings import Settings
from raymr.engine.shipping.resident import close_residents
from raymr.engine.stores.store import Ledger

if TYPE_CHECKING:
    from raymr.engine.ray.pool import ActorPool
    from raymr.engine.ray.runner import RayRunner

# What a local Ray and its actors take to start.
START_SECONDS = 3

# Caches outlive their runs and sessions, so the process counts what is on its heap.
_heap = Ledger()


class RayLink:
    """This process's one pool of actors, and whether the Ray under it is raymr's to shut down."""

    def __init__(self) -> None:
        self.pool: ActorPool | None = None
        self.owned = self.is_private = False
        self._overflow: Overflow | None = None
        self.users = 0  # open sessions and running results
        self._connection: str | None = None
        self._started_with: tuple[object, ...] = ()
        self._lock = threading.RLock()

    def open(self, settings: Settings, run: str) -> "RayRunner":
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
            self.pool.follow_driver()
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
            self._overflow, self.is_private = overflow, True
        else:
            cluster.join(address)
        self.owned, self._started_with = True, _ray_settings(settings)
        atexit.register(self.close)

    @contextmanager
    def used(self, block: Settings | None = None) -> Iterator[None]:
        """The last user frees the CPUs. A private Ray stays warm, unless a `block` started it.

        One left from earlier results holds their caches, so it ends only for other settings.
        """
        with self._lock:
            if block and not self.users and _ray_settings(block) != self._started_with:
                self.close()
            stays = not block or (self.owned and not self.users)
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


_link = RayLink()
_inherited: list[RayLink] = []


def _leave_ray_to_the_parent() -> None:
    global _link
    atexit.unregister(_link.close)
    _inherited.append(_link)  # dropping it would delete the parent's files
    _link = RayLink()
    cluster.forget_connection()


os.register_at_fork(after_in_child=_leave_ray_to_the_parent)


class Session:
    """Settings that hold from `connect` until `close`, or until the end of a `with` block.

    A block holds for its own thread. Without one, the main thread's session holds for all threads.
    """

    def __init__(self, changes: dict[str, Any]) -> None:
        self.changes, self.number, self.is_open = changes, next(_numbers), True
        self._holding = ExitStack()
        self._holding.enter_context(_link.used(dataclasses.replace(current_settings(), **changes)))
        _own_sessions.set((*(own for own in _own_sessions.get() if own.is_open), self))
        if threading.current_thread() is threading.main_thread():
            _shared_sessions.append(self)

    def close(self) -> None:
        """Go back to the earlier settings. A private Ray that the session started ends."""
        self.is_open = False
        self._unshare()
        self._holding.close()

    def __enter__(self) -> Self:
        self._unshare()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.changes.items())
        return without_secrets(f"Session({listed})" + ", closed" * (not self.is_open))

    def _unshare(self) -> None:
        _shared_sessions[:] = [own for own in _shared_sessions if own is not self]


_own_sessions: ContextVar[tuple[Session, ...]] = ContextVar("sessions", default=())
_numbers = itertools.count()
_shared_sessions: list[Session] = []


def current_settings() -> Settings:
    sessions = sorted({*_shared_sessions, *_own_sessions.get()}, key=lambda own: own.number)
    return Settings(**dict(item for own in sessions if own.is_open for item in own.changes.items()))


def connect(**settings: Annotated[Any, Settings]) -> Session:
    """Open a session: later runs use these settings, and the actors stay warm between them.

    Call `close()` on the session, or use it in a `with` block. An inner session changes settings,
    and keeps the outer one's Ray.
    """
    return Session(settings)


def stay_connected() -> None:
    """For objects that are handed to other code: their Ray now lasts until Python exits."""
    _link.users += 1


def _pays_for_ray(seconds: float) -> bool:
    """For a run that would take so long inline."""
    return seconds * (1 - 1 / max(2, cluster.allowed_cpus())) > START_SECONDS


@contextmanager
def runner_for(settings: Settings, seconds: float, user_code: bool, run: str) -> Iterator[Runner]:
    named = settings.address or os.environ.get("RAY_ADDRESS") or cluster.connection()
    needs_ray = (named or user_code or _pays_for_ray(seconds)) and not cluster.is_forked()
    try:
        if settings.engine == "inline" or (settings.engine == "auto" and not needs_ray):
            yield InlineRunner(settings, _heap)
            return
        if cluster.is_forked():
            raise RunError(
                "Ray does not work in a process forked from one that uses it. "
                "Use engine='inline' there, or start the process by 'spawn'."
            )
        with _link.used(), closing(_link.open(settings, run)) as runner:
            yield runner
    finally:
        close_residents(run)
