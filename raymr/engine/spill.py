"""Spilling values to disk."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from raymr.engine.context import running
from raymr.engine.errors import RunError
from raymr.engine.settings import Settings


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
        self._lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def add(self, value: Any) -> "Spilled":
        with self._lock, spilling(self.folder):
            start = self.file.seek(0, os.SEEK_END)
            pickle.dump(value, self.file, pickle.HIGHEST_PROTOCOL)
            self.file.flush()
            size = self.file.tell() - start
        if context := running.get(None):
            context.tally.totals["bytes spilled"] += size
        return Spilled(self, start)

    def load(self, start: int) -> Any:
        with self._lock:
            self.file.seek(start)
            return pickle.load(self.file)


class SpillFiles:
    """Adds to one file for as long as anything in it is wanted. It goes with its last value."""

    def __init__(self) -> None:
        self._file: Callable[[], SpillFile | None] = lambda: None

    def add(self, settings: Settings, value: Any) -> "Spilled":
        file = self._file() or SpillFile(settings)
        self._file = weakref.ref(file)
        return file.add(value)


@dataclass(frozen=True)
class Spilled:
    spill: SpillFile
    start: int

    on_disk: ClassVar[bool] = True
    shares_memory: ClassVar[bool] = False

    def load(self) -> Any:
        return self.spill.load(self.start)
