"""The pool of actors that all runs share. It grows with demand and replaces those that die."""

import itertools
import logging
import math
import os
import sys
import threading
import time
import weakref
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import ray
from ray import ObjectRef, ObjectRefGenerator, exceptions

from raymr.base.errors import RaymrError
from raymr.engine.process import this_process
from raymr.engine.ray import actor
from raymr.engine.ray.failures import failure_to_start, is_preemption, translate_error
from raymr.engine.ray.nodes import Nodes
from raymr.engine.ray.overflow import Overflow, Room
from raymr.engine.ray.printing import Printout, show
from raymr.engine.ray.store import RayStore
from raymr.engine.scheduling.attempt import Attempt, Call, Report
from raymr.engine.shipping.resident import take_unclaimed
from raymr.engine.stores.store import Ref
from raymr.engine.task import NodeId

log = logging.getLogger("raymr")

# A user should hear why nothing happens when other jobs hold every CPU.
PATIENCE_SECONDS = 15
# An actor that has not left a cancelled task by then is taken to be frozen...
CANCEL_SECONDS = 60
# ...and so is one that has not closed a run's instances.
FINISH_SECONDS = 600
# If Ray cancels a call that has not yet left the driver, the actor waits 30 s for it, and then
# drops the calls behind it. So a call is cancelled only once it is this old.
SENDING_SECONDS = 0.25
MAX_FAILED_STARTS = 3  # for each actor
# On a Ray that others share, an actor gives back its CPU after so long without work.
IDLE_SECONDS = 5
NO_ROOM = Room(0)


@dataclass(eq=False)
class Member:
    name: str
    handle: Any
    awaited: ObjectRef | None  # it turns ready when the member is free, and is None after that
    printout: Printout | None  # if the driver can read it
    attempt: Attempt | None = None
    stream: ObjectRefGenerator | None = None  # what the attempt yields
    room: Room = NO_ROOM
    node: NodeId = None  # known once it has started
    free_since: float = field(default_factory=time.monotonic)
    sent_at: float = 0
    runs: set[str] = field(default_factory=set)  # those of which it may hold residents

    def send(self, call: Call, room: Room) -> ObjectRefGenerator:
        """Ray's dashboard and `ps` show the call by the name of its role."""
        self.sent_at = time.monotonic()
        if call.is_map:
            return self.handle.map.options(name="Mapper").remote(call, room)
        return self.handle.reduce.options(name="Reducer").remote(call, room)

    def show_printed(self, has_ended: bool = False) -> None:
        if self.printout:
            show(self.printout.take(whole_lines=bool(self.attempt) and not has_ended))


class ActorPool:
    """Work goes to whichever actors are ready: waiting for a full pool could deadlock two jobs."""

    def __init__(self, overflow: Overflow, is_private: bool) -> None:
        """On a private Ray, actors reserve no CPU, and may outnumber them."""
        options: Any = {
            "num_cpus": int(not is_private),
            "max_restarts": 0,
            "enable_task_events": not is_private,
        }
        self._actor_class: Any = ray.remote(**options)(actor.Actor)
        self.nodes = Nodes()
        self.store = RayStore(self.nodes, overflow)
        self._members: list[Member] = []
        self._allowed: dict[str, int] = {}  # the most actors that each open run may use
        self._protected: set[str] = set()  # runs whose actors hold instances that must be closed
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()
        self._asked = -math.inf
        self._closing: defaultdict[str, list[tuple[Member, ObjectRef]]] = defaultdict(list)
        self._failed_starts = 0
        self._paths: tuple[str, list[str]] = "", []
        self._starved_since: float | None = None
        self.is_private = is_private
        self.can_lose_nodes = not is_private
        if not is_private:
            threading.Thread(target=_tend, args=[weakref.ref(self)], daemon=True).start()

    @property
    def actor_nodes(self) -> list[NodeId]:
        """Each actor's node, or None while it is starting."""
        return [member.node for member in list(self._members)]

    def follow_driver(self, folder: str) -> None:
        """Let users' code import and open what it can in the driver, where a node has that too."""
        with self._lock:
            paths = folder, list(sys.path)
            if self._paths != paths:
                self._paths = paths
                for member in self._members:
                    member.handle.prepare.remote(*paths)

    def want(self, run: str, actors: int, allowed: int) -> None:
        """The pool shrinks only to what the largest of the open runs is allowed."""
        with self._lock:
            self._asked, self._allowed[run] = time.monotonic(), allowed
            while len(self._members) < min(actors, allowed):
                self._members.append(self._new_member())
            started_first = sorted(self._members, key=lambda member: not member.node)
            for member in started_first[max(self._allowed.values()) :]:
                if member.attempt is None and not member.runs & self._protected:
                    self._remove(member)

    def _new_member(self) -> Member:
        name = f"actor {next(self._numbers)}"
        prefix = None
        if self.is_private:
            prefix = os.path.join(this_process.private_ray_folders[-1].path, name)
        handle = self._actor_class.remote(prefix)
        printout = Printout(prefix) if prefix else None
        return Member(name, handle, handle.prepare.remote(*self._paths), printout)

    def free(self, run: str) -> list[Member]:
        """A run that has had as many actors as it is allowed keeps to those."""
        members = list(self._members)
        used = [member for member in members if run in member.runs]
        usable = used if len(used) >= self._allowed[run] else members
        return [member for member in usable if member.awaited is None]

    def start(self, call: Call, node: NodeId) -> Attempt | None:
        with self._lock:
            member = next((m for m in self.free(call.run) if m.node == node), None)
            if member is None:
                return None
            promised = sum(other.room.nbytes for other in self._members if other.room.prefix)
            room = self.store.room(promised, max(self._allowed.values()))
            member.stream = member.send(call, room)
            member.runs.add(call.run)
            member.awaited = member.stream.completed()
            member.attempt = Attempt(member.name, node)
            member.room = room
            return member.attempt

    def wait(self, seconds: float) -> None:
        with self._lock:
            busy = [member for member in self._members if member.awaited is not None]
            self._settle_ready(busy, 1, seconds)
            self._mention_starving()
        if not busy:
            time.sleep(seconds)

    def show_printed(self) -> None:
        with self._lock:
            for member in self._members:
                member.show_printed()

    def release_idle(self) -> None:
        """The driver may be busy with something else, or have left an iterator half read."""
        with self._lock:
            busy = [member for member in self._members if member.attempt]
            self._settle_ready(busy, len(busy), 0)
            long_ago = time.monotonic() - IDLE_SECONDS
            for member in list(self._members):
                is_idle = member.awaited is None and member.free_since < long_ago
                if is_idle or (not member.node and self._asked < long_ago):
                    self._retire(member)

    def cancel(self, attempt: Attempt) -> None:
        with self._lock:
            for member in [m for m in self._members if m.attempt is attempt]:
                assert member.awaited and member.stream
                is_protected = bool(member.runs & self._protected)
                early = member.sent_at + SENDING_SECONDS - time.monotonic() if is_protected else 0
                if ray.wait([member.awaited], timeout=max(0, early))[0]:
                    self._settle(member)
                elif is_protected:
                    ray.cancel(member.stream)
                    member.attempt = None
                    member.awaited = member.handle.prepare.remote(*self._paths)
                else:
                    self._remove(member)

    def protect_from_kill(self, run: str) -> None:
        self._protected.add(run)

    def finish(self, run: str) -> None:
        """Have the actors close what they set up for a run."""
        with self._lock:
            closing = [(m, m.handle.finish.remote(run)) for m in self._members if run in m.runs]
            closing += self._closing.pop(run, [])
            waits = run in self._protected
            self._protected.discard(run)
            self._allowed.pop(run, None)
            for member, _ in closing:
                member.runs.discard(run)
        if not waits:
            return
        replies = [self._await_closing(member, reply) for member, reply in closing]
        errors = [reply for reply in replies if reply]
        if errors:
            raise errors[0]

    def _await_closing(self, member: Member, reply: ObjectRef) -> RaymrError | None:
        try:
            awaited = member.awaited  # read once, as the tending thread may clear it
            if awaited is not None and member.attempt is None:
                ray.get(awaited, timeout=CANCEL_SECONDS)
            failure, printed = ray.get(reply, timeout=FINISH_SECONDS)
            show(printed)
            return failure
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

    def _retire(self, member: Member) -> None:
        """It closes what it has set up, and Ray ends it when its handle is dropped."""
        if not member.runs & self._protected:
            self._remove(member)
            return
        self._members.remove(member)
        for run in member.runs:
            self._closing[run].append((member, member.handle.finish.remote(run)))
        member.handle = None

    def _settle_ready(self, busy: list[Member], count: int, seconds: float) -> None:
        if not busy:
            return
        members = {member.awaited: member for member in busy if member.awaited}
        ready, _ = ray.wait(list(members), num_returns=count, timeout=seconds)
        for ref in ready:
            self._settle(members[ref])

    def _settle(self, member: Member) -> None:
        """Take in the outcome of what a member was busy with: its start, a ping or an attempt."""
        attempt, stream, awaited, room = member.attempt, member.stream, member.awaited, member.room
        member.attempt = member.stream = member.awaited = None
        member.room = NO_ROOM
        assert awaited
        try:
            reply = ray.get(awaited)
            if attempt and stream:
                *refs, last = stream
                attempt.outcome, printed = ray.get(last)
                show(printed)
                attempt.kept = take_unclaimed()
                attempt.refs = self._claim(attempt.outcome, refs, room)
            else:
                member.node = reply
                room.discard()  # of a cancelled attempt
            member.free_since = time.monotonic()
            self._failed_starts = 0
        except exceptions.RayError as error:
            self._remove(member)
            room.discard()
            if not (member.node or is_preemption(error)):
                self._failed_starts += 1
            if attempt:
                attempt.outcome = translate_error(error)
                self._ping_idle_actors()
            elif self._failed_starts >= MAX_FAILED_STARTS * max(1, len(self._members)):
                raise failure_to_start(error) from None

    def _claim(self, outcome: object, refs: list[ObjectRef], room: Room) -> list[Ref]:
        if not isinstance(outcome, Report):
            room.discard()
            return []
        sizes = [made.nbytes for made in outcome.made if made.rows]
        return self.store.claim(refs, sizes, room)

    def _ping_idle_actors(self) -> None:
        """Idle actors may have died too. A task should not use up its attempts finding that out."""
        for member in self._members:
            if member.awaited is None:
                member.awaited = member.handle.prepare.remote(*self._paths)

    def _remove(self, member: Member) -> None:
        self._members.remove(member)
        ray.kill(member.handle)
        member.show_printed(has_ended=True)
        member.room.discard()

    def _mention_starving(self) -> None:
        if any(m.attempt or m.awaited is None for m in self._members):
            self._starved_since = None
        elif self._starved_since is None:
            self._starved_since = time.monotonic()
        elif time.monotonic() - self._starved_since > PATIENCE_SECONDS:
            log.warning("Waiting for a free CPU in the Ray cluster.")
            self._starved_since = float("inf")


def _tend(reference: "weakref.ref[ActorPool]") -> None:
    while pool := reference():
        try:
            if not pool.store.is_alive:
                return
            pool.release_idle()
            pool.nodes.note_draining()
        except Exception:
            log.debug("The pool was not tended. Ray may be shutting down.", exc_info=True)
        del pool  # or this thread would keep it alive
        time.sleep(1)
