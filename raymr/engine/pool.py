"""The runner on Ray: a pool of actors that grows with demand and replaces those that die."""

import itertools
import logging
import math
import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import ray
from ray import exceptions

from raymr.engine import actor, cluster
from raymr.engine.attempt import Attempt, Call, Report
from raymr.engine.errors import CrashError, RaymrError, RunError
from raymr.engine.overflow import Overflow, Room
from raymr.engine.settings import Settings
from raymr.engine.spill import Ledger

log = logging.getLogger("raymr")

# A user should hear why nothing happens when other jobs hold every CPU.
PATIENCE_SECONDS = 15
# An actor that has not left a cancelled task by then is taken to be frozen...
CANCEL_SECONDS = 60
# ...and so is one that has not closed a run's instances.
FINISH_SECONDS = 600
MAX_FAILED_STARTS = 3  # for each actor
# Ray starts to spill when its store is 80% full.
STORE_SHARE = 0.7
# An object needs its space in one piece, which a store in use does not have for a large one.
TASK_SHARE = 1 / 16
NO_ROOM = Room(0)
CRASHES = (exceptions.RayActorError, exceptions.OutOfMemoryError, exceptions.ObjectLostError)


@dataclass(eq=False)
class Member:
    name: str
    handle: Any
    awaited: Any  # the reference that turns ready when the member is free; None if it is
    attempt: Attempt | None = None
    stream: Any = None
    room: Room = NO_ROOM
    proven: bool = False  # it has started
    runs: set[str] = field(default_factory=set)  # those of which it may hold residents


class ActorPool:
    """Work goes to whichever actors are ready: waiting for a full pool could deadlock two jobs."""

    name = "ray"
    load = staticmethod(actor.load)

    def __init__(self, overflow: Overflow | None) -> None:
        """A private Ray has an `overflow`. Its actors reserve no CPU, and may outnumber them."""
        self.settings = Settings()
        options: Any = {
            "num_cpus": int(not overflow),
            "max_restarts": 0,
            "enable_task_events": False,
        }
        self._actor_class: Any = ray.remote(**options)(actor.Actor)
        self._overflow, self._held = overflow, Ledger()
        self._store_bytes = self.shared_bytes if overflow else 0
        self._members: list[Member] = []
        self._spared: set[str] = set()
        self._connection = cluster.connection()
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()
        self._cpus, self._counted = 1, 0.0
        self._failed_starts = 0
        self._paths: tuple[str, list[str]] = "", []
        self._starved_since: float | None = None

    @property
    def is_alive(self) -> bool:
        return self._connection == cluster.connection()

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted > 1:
            self._cpus = max(1, int(ray.cluster_resources().get("CPU", 1)))
            self._counted = time.monotonic()
        return self.settings.workers or self._cpus

    @property
    def shared_bytes(self) -> int:
        resources = ray.cluster_resources()
        nodes = sum(node["Alive"] for node in ray.nodes())
        return int(resources.get("object_store_memory", 0)) if nodes == 1 else 0

    def follow_driver(self) -> None:
        """Let users' code import and open what it can in the driver, where a node has that too."""
        with self._lock:
            if self._paths != (paths := (cluster.current_folder(), list(sys.path))):
                self._paths = paths
                for member in self._members:
                    member.handle.prepare.remote(*paths)

    def want(self, actors: int) -> None:
        with self._lock:
            while len(self._members) < min(actors, self.workers):
                handle = self._actor_class.remote()
                name = f"actor {next(self._numbers)}"
                self._members.append(Member(name, handle, handle.prepare.remote(*self._paths)))
            for member in self._members[self.workers :]:
                if member.attempt is None and not member.runs & self._spared:
                    self._remove(member)

    def start(self, call: Call) -> Attempt | None:
        with self._lock:
            member = next((m for m in self._members if m.awaited is None), None)
            if member is None:
                return None
            room = self._room()
            member.stream = member.handle.run.remote(call, room)
            member.runs.add(call.run)
            member.awaited = member.stream.completed()
            member.attempt, member.room = Attempt(member.name), room
            return member.attempt

    def put(self, chunk: Any) -> Any:
        with self._lock:
            room = self._room()
        if chunk.nbytes <= room.nbytes:
            return self._held.hold(ray.put(chunk), chunk.nbytes)
        (place,) = room.claim(1)
        place.save(chunk)
        return place

    def wait(self, seconds: float) -> None:
        with self._lock:
            busy = {m.awaited: m for m in self._members if m.awaited is not None}
            for ref in ray.wait(list(busy), timeout=seconds)[0]:
                self._settle(busy[ref])
            self._mention_starving()

    def cancel(self, attempt: Attempt) -> None:
        with self._lock:
            for member in [m for m in self._members if m.attempt is attempt]:
                if ray.wait([member.awaited], timeout=0)[0]:
                    self._settle(member)
                elif member.runs & self._spared:
                    ray.cancel(member.stream)
                    member.attempt, member.awaited = (
                        None,
                        member.handle.prepare.remote(*self._paths),
                    )
                else:
                    self._remove(member)

    def spare(self, run: str) -> None:
        self._spared.add(run)

    def finish(self, run: str) -> None:
        """Have the actors close what they set up for a run."""
        with self._lock:
            closing = [(m, m.handle.finish.remote(run)) for m in self._members if run in m.runs]
            waits = run in self._spared
            self._spared.discard(run)
            for member, _ in closing:
                member.runs.discard(run)
        errors = [self._closed(*own) for own in closing if waits]
        for error in filter(None, errors):
            raise error

    def _closed(self, member: Member, reply: Any) -> RaymrError | None:
        try:
            if (awaited := member.awaited) is not None and member.attempt is None:
                ray.get(awaited, timeout=CANCEL_SECONDS)
            return ray.get(reply, timeout=FINISH_SECONDS)
        except exceptions.RayError as error:
            if isinstance(error, exceptions.GetTimeoutError):
                log.warning("%s does not answer, so it is killed without its close().", member.name)
            with self._lock:
                if member in self._members:
                    self._remove(member)
            return None

    def release(self) -> None:
        with self._lock:
            for member in list(self._members):
                self._remove(member)

    def _room(self) -> Room:
        if not self._overflow:
            return Room(math.inf)
        promised = sum(member.room.nbytes for member in self._members)
        free = STORE_SHARE * self._store_bytes - self._held.nbytes - promised
        return self._overflow.room(min(free / self.workers, TASK_SHARE * self._store_bytes))

    def _settle(self, member: Member) -> None:
        attempt, stream, awaited = member.attempt, member.stream, member.awaited
        member.attempt = member.stream = member.awaited = None
        room, member.room = member.room, NO_ROOM
        try:
            ray.get(awaited)
            if attempt:
                *refs, last = stream
                attempt.outcome = ray.get(last)
                attempt.refs = self._claim(attempt.outcome, refs, room)
            else:
                room.discard()  # of a cancelled attempt
            member.proven, self._failed_starts = True, 0
        except exceptions.RayError as error:
            self._remove(member)
            room.discard()
            self._failed_starts += not member.proven
            if attempt:
                attempt.outcome = _explain(error)
                self._call_roll()
            elif self._failed_starts >= MAX_FAILED_STARTS * max(1, len(self._members)):
                raise RunError(
                    "The actors do not start. Is raymr installed on every node? If not, submit "
                    f"with --working-dir and configs/runtime-env.yaml. Ray says: {error}"
                ) from None

    def _claim(self, outcome: Any, refs: list[Any], room: Room) -> list[Any]:
        """A reference for each chunk: first those in the store, then the parked ones."""
        if not isinstance(outcome, Report):
            room.discard()
            return []
        sizes = [made.nbytes for made in outcome.made if made.rows]
        return [*map(self._held.hold, refs, sizes), *room.claim(len(sizes) - len(refs))]

    def _call_roll(self) -> None:
        """Idle actors may have died too. A task should not use up its attempts finding that out."""
        for member in self._members:
            if member.awaited is None:
                member.awaited = member.handle.prepare.remote(*self._paths)

    def _remove(self, member: Member) -> None:
        self._members.remove(member)
        ray.kill(member.handle)
        member.room.discard()

    def _mention_starving(self) -> None:
        if any(m.attempt or m.awaited is None for m in self._members):
            self._starved_since = None
        elif self._starved_since is None:
            self._starved_since = time.monotonic()
        elif time.monotonic() - self._starved_since > PATIENCE_SECONDS:
            log.warning("Waiting for a free CPU in the Ray cluster.")
            self._starved_since = float("inf")


def _explain(error: exceptions.RayError) -> Exception:
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, RaymrError):  # raised as Ray pickled a chunk
        return cause
    if isinstance(error, CRASHES):
        return CrashError(str(error).strip().splitlines()[0])
    if isinstance(cause, exceptions.OutOfDiskError | exceptions.ObjectStoreFullError):
        return RunError(
            "The object store and the disk that it spills to are full. "
            "Free some space, or name another folder with --spill."
        )
    return RunError(f"An actor could not run its task: {error}")
