"""One commit to a result at a time, among all the processes that write there."""

import fcntl
import logging
import os
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from raymr.base.errors import RunError
from raymr.io.storage.place import Place
from raymr.io.storage.staging import commit_lock

log = logging.getLogger("raymr")

LEASES = ".raymr-locks"
RENEW_SECONDS = 2
# Its holder gives up a lease that it could not renew for so long, well before others would take it.
HELD_SECONDS, LEASE_SECONDS = 14, 20
PAUSE_SECONDS = 0.5

# It raises unless the lock is still held.
Confirm = Callable[[], None]


@contextmanager
def locked(place: Place) -> Iterator[Confirm]:
    """By the file system's own lock, where there is one, and otherwise by a lease."""
    path = commit_lock(place)
    descriptor = _lock_file(path) if place.is_local else None
    if descriptor is None:
        with Lease(Place.of(f"{path}s") if place.is_local else place / LEASES) as lease:
            yield lease.confirm
        return
    try:
        yield lambda: None
    finally:
        os.unlink(path)
        os.close(descriptor)


def _lock_file(path: str) -> int | None:
    """None on a file system without locks."""
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        is_held = False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            with suppress(FileNotFoundError):  # whoever held it has deleted it
                is_held = os.path.samestat(os.fstat(descriptor), os.stat(path))
        except OSError:
            with suppress(OSError):
                os.unlink(path)
            return None
        finally:
            if not is_held:
                os.close(descriptor)
        if is_held:
            return descriptor


class Lease:
    """Each writer adds an entry to the folder, and then lists it. So of two, one sees the other.

    An entry that is no longer renewed expires, by the store's own clock.
    """

    def __init__(self, folder: Place) -> None:
        self._folder = folder
        self._entry = folder / uuid.uuid4().hex
        self._renewed = 0.0
        self._released = threading.Event()
        self._renewing = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> "Lease":
        if self._folder.is_local:
            os.makedirs(self._folder.path, exist_ok=True)
        began = time.time()
        while not self._try_to_take():
            if time.time() - began > HELD_SECONDS / 2:
                log.warning(f"Waiting for another commit to {self._folder.parent.name}.")
                began = float("inf")
            time.sleep(random.SystemRandom().uniform(0, PAUSE_SECONDS))
        self._renewing.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewing.join()
        self._delete(self._entry)

    def confirm(self) -> None:
        if self._has_lapsed:
            raise RunError(
                f"The lock on {self._folder.parent.name} could not be renewed for "
                f"{HELD_SECONDS} s, so the commit stopped. Run it again."
            )

    @property
    def _has_lapsed(self) -> bool:
        return time.time() - self._renewed > HELD_SECONDS

    def _try_to_take(self) -> bool:
        is_taken = False
        try:
            self._renewed = time.time()
            self._entry.write_bytes(b"")
            times = {name: info.mtime_ns / 1e9 for name, info in self._folder.children().items()}
            now = times.pop(self._entry.base_name)
            is_taken = all(now - renewed > LEASE_SECONDS for renewed in times.values())
        finally:
            for expired in times if is_taken else [self._entry.base_name]:
                self._delete(self._folder / expired)
        return is_taken

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS) and not self._has_lapsed:
            now = time.time()
            with suppress(OSError):
                self._entry.write_bytes(b"")
                if not self._has_lapsed:
                    self._renewed = now

    @staticmethod
    def _delete(entry: Place) -> None:
        with suppress(OSError):  # then it expires
            entry.filesystem.delete_file(entry.path)
