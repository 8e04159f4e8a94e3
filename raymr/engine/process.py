"""The engine's state that outlasts every session and run, and so exists once in a process.

What belongs to one run is in its `Residents`, and what belongs to one task in its `Context`.
"""

import itertools
import threading
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakSet

from raymr.engine.stores.ledger import Ledger

if TYPE_CHECKING:
    from raymr.base.janitor import TemporaryFolder
    from raymr.engine.ray.link import RayLink
    from raymr.engine.session import Session
    from raymr.engine.shipping.resident import Residents
    from raymr.engine.stores.spill import SpillFiles


class KnownClasses:
    """Where the classes that have been pickled by value come from. cloudpickle keeps one copy."""

    def __init__(self) -> None:
        self.defined_here = WeakSet[type]()
        self.arrived = WeakSet[type]()
        self.sent = WeakSet[type]()


class Process:
    # Ray allows a process one connection. `session.py` sets this, as only a driver needs it.
    ray_link: "RayLink"

    def __init__(self) -> None:
        self.is_actor = False
        self.private_ray_folders: list[TemporaryFolder] = []
        self.is_forked_from_ray = False
        self.parents_links: list[RayLink] = []  # dropping one would delete that parent's files

        # What Ray would have saved the tasks that `auto` has run here, since a Ray last started.
        self.seconds_forgone = 0.0

        self.session_numbers = itertools.count()
        self.shared_sessions: list[Session] = []  # those that hold for all threads

        self.runs: dict[str, Residents] = {}  # those that are open
        self.run_of_thread = WeakKeyDictionary[threading.Thread, str]()
        self.per_thread = threading.local()

        # Caches outlive their runs and sessions, and so does the space that they take.
        self.heap = Ledger()
        self.snapshot_files: SpillFiles | None = None

        self.classes = KnownClasses()
        self.pickling_lock = threading.RLock()  # for cloudpickle's list of modules sent by value
        self.script_folders: set[str] = set()  # of configs that name a user's function


this_process = Process()
