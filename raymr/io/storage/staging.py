"""Surviving a stopped driver or a power cut: leftovers are cleared up, and commits stay whole."""

import contextlib
import errno
import fcntl
import glob
import os
import shutil
import signal
import threading
import uuid
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from raymr.base.janitor import REMOVE, Janitor
from raymr.io.storage.place import Place

STAGING = ".raymr-staging-"
MARKER = "lock"
CHECKPOINT = "_CHECKPOINT"
# In a staging folder: the earlier result, between the two renames that replace it.
REPLACED = "old"
# For the janitor's shell, where $0 is the staging folder and $1 the result.
PUT_BACK = f'[ ! -e "$0/{REPLACED}" ] || [ -e "$1" ] || mv "$0/{REPLACED}" "$1" || exit'
# File browsers drop these into any folder that they show.
LITTER = {".DS_Store", "Thumbs.db"}
# Syncs that wait at the same time share one write of the file system's journal.
SYNC_THREADS = 8
# Some file systems cannot sync a folder, and a folder may allow writing but not opening.
CANNOT_SYNC = errno.EINVAL, errno.ENOTSUP, errno.EACCES


def recover(target: Place) -> None:
    """Do what a janitor would have, had it not gone down with its driver, as in a power cut.

    A staging folder is locked while in use. So one without a lock has been abandoned.
    """
    if not target.is_local:
        return
    for marker in glob.glob(f"{glob.escape(_prefix(target))}*/{MARKER}"):
        with contextlib.suppress(OSError), open(marker, "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            staging = os.path.dirname(marker)
            earlier = os.path.join(staging, REPLACED)
            if os.path.exists(earlier) and not os.path.exists(target.path):
                os.rename(earlier, os.path.realpath(target.path))
            shutil.rmtree(staging)
    with contextlib.suppress(OSError), open(commit_lock(target), "r+b") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock.fileno()), os.stat(lock.name)):
            os.unlink(lock.name)


def commit_lock(target: Place) -> str:
    """It is beside the result, whose folder a commit may replace."""
    return f"{_prefix(target)}commit"


def _prefix(target: Place) -> str:
    """How the paths of its staging folders start. A long name is cut, to stay a legal one."""
    parent, name = os.path.split(os.path.realpath(target.path))
    brief = name if len(name) <= 50 else f"{name[:40]}{zlib.crc32(name.encode()):08x}"
    return os.path.join(parent, f".{brief}{STAGING}")


@contextlib.contextmanager
def local_staging(target: Place) -> Iterator[str]:
    """A new folder beside the target."""
    recover(target)
    path = _prefix(target) + uuid.uuid4().hex[:12]
    os.makedirs(path)
    janitor = Janitor(f"{PUT_BACK}; {REMOVE}", path, os.path.realpath(target.path))
    marker = os.path.join(path, MARKER)
    # It gets its name once it is locked, or another run could take the folder for abandoned.
    with janitor:
        with open(f"{marker}.new", "wb") as lock:
            lock_if_possible(lock)
            os.rename(lock.name, marker)
            yield path
        # This is milliseconds quicker than the janitor, which is still there if it fails.
        with contextlib.suppress(OSError):
            shutil.rmtree(path)
            janitor.dismiss()


def lock_if_possible(file: BinaryIO) -> None:
    """Some network file systems have no locks."""
    with contextlib.suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX)


def sync(places: Iterable[Place]) -> None:
    """Wait until the bytes of these local files, and the names in these folders, are on disk."""
    with ThreadPoolExecutor(SYNC_THREADS) as threads:
        list(threads.map(_sync, places))


def _sync(place: Place) -> None:
    try:
        descriptor = os.open(place.path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in CANNOT_SYNC:
            raise


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and termination until the block is done."""
    held: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if in_main else ()
    handlers = {s: signal.signal(s, lambda number, _: held.append(number)) for s in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for held_signal in held:
            signal.raise_signal(held_signal)
