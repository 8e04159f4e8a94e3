"""Surviving a stopped driver: abandoned staging folders go, and commits are not cut in two."""

import contextlib
import fcntl
import glob
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator

STAGING = ".raymr-staging-"
MARKER = "lock"


@contextlib.contextmanager
def local_staging(prefix: str) -> Iterator[str]:
    """The folder is locked while in use. So one without a lock was left by a killed driver."""
    for marker in glob.glob(f"{glob.escape(prefix)}*/{MARKER}"):
        with contextlib.suppress(OSError), open(marker, "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.exists(os.path.join(os.path.dirname(marker), "old")):
                shutil.rmtree(os.path.dirname(marker))
    os.makedirs(path := prefix + uuid.uuid4().hex[:12])
    try:
        with open(os.path.join(path, MARKER), "wb") as lock:
            with contextlib.suppress(OSError):  # some network file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and termination until the block is done."""
    held: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    handlers = {s: signal.signal(s, lambda number, _: held.append(number)) for s in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for held_signal in held:
            signal.raise_signal(held_signal)
