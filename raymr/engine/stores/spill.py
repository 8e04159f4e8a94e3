"""Spilling values to disk."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from raymr.base.errors import RunError
from raymr.base.units import MB
from raymr.engine.context import running
from raymr.engine.settings import Settings

# A file takes no more values once it has this share of all that is spilled. Space then comes back
# in small steps, and a terabyte still needs only about two hundred open files.
FILE_SHARE = 1 / 16
MIN_FILE_BYTES = 4 * MB


@contextmanager
def spilling(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot spill to {folder}: {error.strerror}. "
            "Free some space, or name another folder with --spill."
        ) from None


class SpillFile:
    """A file with no name, so that not even a killed process leaves it behind."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.spill_folder()
        self.file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        self.nbytes = 0
        self._lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def add(self, value: Any) -> "Spilled":
        with self._lock, spilling(self.folder):
            start = self.file.seek(0, os.SEEK_END)
            pickle.dump(value, self.file, pickle.HIGHEST_PROTOCOL)
            self.file.flush()
            self.nbytes = end = self.file.tell()
        if context := running.get(None):
            context.tally.bytes_spilled += end - start
        return Spilled(self, start)

    def load(self, start: int) -> Any:
        with self._lock:
            self.file.seek(start)
            return pickle.load(self.file)


class SpillFiles:
    """A series of files, each of which goes with its last value.

    In a single file, one value that lasts, such as a cache's, would keep the space of all others.
    """

    def __init__(self) -> None:
        self._files: list[weakref.ref[SpillFile]] = []

    def add(self, settings: Settings, value: Any) -> "Spilled":
        files = [file for ref in self._files if (file := ref())]
        full = max(MIN_FILE_BYTES, FILE_SHARE * sum(file.nbytes for file in files))
        if not files or files[-1].nbytes >= full or files[-1].folder != settings.spill_folder():
            files.append(SpillFile(settings))
        self._files = list(map(weakref.ref, files))
        return files[-1].add(value)


@dataclass(frozen=True)
class Spilled:
    spill: SpillFile
    start: int

    on_disk: ClassVar[bool] = True
    shares_memory: ClassVar[bool] = False

    def load(self) -> Any:
        return self.spill.load(self.start)
