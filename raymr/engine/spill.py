"""Parking values on disk."""

import os
import pickle
import tempfile
import weakref
from dataclasses import dataclass
from typing import Any

from raymr.engine.context import running
from raymr.engine.errors import RunError
from raymr.engine.settings import Settings


class SpillFile:
    """A file with no name, so that not even a killed process leaves it behind."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.spill_folder()
        self.file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def add(self, value: Any) -> "Spilled":
        start = self.file.seek(0, os.SEEK_END)
        try:
            pickle.dump(value, self.file, pickle.HIGHEST_PROTOCOL)
            self.file.flush()
        except OSError as error:
            raise RunError(
                f"Cannot spill to {self.folder}: {error.strerror}. "
                "Free some space, or name another folder with --spill."
            ) from None
        if context := running.get(None):
            context.tally.totals["bytes spilled"] += self.file.tell() - start
        return Spilled(self, start)


@dataclass(frozen=True)
class Spilled:
    spill: SpillFile
    start: int

    def load(self) -> Any:
        self.spill.file.seek(self.start)
        return pickle.load(self.spill.file)
