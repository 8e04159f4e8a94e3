"""Sessions, whose settings hold for later runs, and the choice of each run's runner."""

import atexit
import dataclasses
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, Self

from raymr.base.errors import RunError
from raymr.base.secrets import without_secrets
from raymr.engine.process import this_process
from raymr.engine.ray import cluster
from raymr.engine.ray.launch import RayLaunch
from raymr.engine.ray.link import RayLink
from raymr.engine.scheduling.attempt import Runner
from raymr.engine.scheduling.auto import AutoRunner
from raymr.engine.scheduling.inline import InlineRunner
from raymr.engine.settings import Settings
from raymr.engine.shipping.resident import close_residents


def _leave_ray_to_the_parent() -> None:
    atexit.unregister(this_process.ray_link.close)
    this_process.parents_links.append(this_process.ray_link)
    this_process.ray_link = RayLink()
    cluster.forget_connection()


this_process.ray_link = RayLink()
os.register_at_fork(after_in_child=_leave_ray_to_the_parent)


class Session:
    """Settings that hold from `connect` until `close`, or until the end of a `with` block.

    A block holds for its own thread. Without one, the main thread's session holds for all threads.
    """

    def __init__(self, changes: dict[str, Any]) -> None:
        self.changes = changes
        self.number = next(this_process.session_numbers)
        self.is_open = True
        settings = dataclasses.replace(current_settings(), **changes)
        self._holding = ExitStack()
        self._holding.enter_context(this_process.ray_link.in_use(settings))
        outer = [session for session in _thread_sessions.get() if session.is_open]
        _thread_sessions.set((*outer, self))
        if threading.current_thread() is threading.main_thread():
            this_process.shared_sessions.append(self)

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
        state = "" if self.is_open else ", closed"
        return without_secrets(f"Session({listed}){state}")

    def _unshare(self) -> None:
        shared = this_process.shared_sessions
        shared[:] = [session for session in shared if session is not self]


_thread_sessions: ContextVar[tuple[Session, ...]] = ContextVar("sessions", default=())


def current_settings() -> Settings:
    """The open sessions' changes, of which the later win."""
    sessions = {*this_process.shared_sessions, *_thread_sessions.get()}
    changes = {}
    for session in sorted(sessions, key=lambda session: session.number):
        if session.is_open:
            changes.update(session.changes)
    return Settings(**changes)


def connect(**settings: Annotated[Any, Settings]) -> Session:  # noqa: ANN401
    """Open a session: later runs use these settings, and the actors stay warm between them.

    Call `close()` on the session, or use it in a `with` block. An inner session changes settings,
    and keeps the outer one's Ray.
    """
    return Session(settings)


def stay_connected() -> None:
    """For objects that are handed to other code: their Ray now lasts until Python exits."""
    this_process.ray_link.users += 1


@contextmanager
def runner_for(settings: Settings, run: str, user_code: bool) -> Iterator[Runner]:
    try:
        if settings.engine == "inline":
            yield InlineRunner(settings, this_process.heap)
            return
        link = this_process.ray_link
        with link.in_use():
            if settings.engine == "auto" and not _has_ray(settings):
                with closing(RayLaunch(link, settings, run)) as launch:
                    yield AutoRunner(settings, launch, user_code)
                return
            if cluster.is_forked():
                raise RunError(
                    "Ray does not work in a process forked from one that uses it. "
                    "Use engine='inline' there, or start the process by 'spawn'."
                )
            with closing(link.open(settings, run, cluster.current_folder())) as runner:
                yield runner
    finally:
        close_residents(run)


def _has_ray(settings: Settings) -> bool:
    """Whether one is connected or named, and this process can use it."""
    is_named = settings.address or os.environ.get("RAY_ADDRESS")
    return bool(is_named or cluster.connection()) and not cluster.is_forked()
