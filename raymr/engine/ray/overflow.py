"""Files for the chunks that a single node's object store has no room for.

Ray would spill them itself, but it copies each one out and back in through further processes. A
file that one actor writes and another maps costs a fraction of that.
"""

import os
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import pyarrow as pa

from raymr.base.janitor import TemporaryFolder
from raymr.engine.ray import cluster
from raymr.engine.scheduling.attempt import Report
from raymr.engine.stores.spill import read_value, spilling, write_value
from raymr.engine.task import Storable


@dataclass(frozen=True)
class InFile:
    """Stands in for an object reference. The file has a name, so any actor can map it."""

    path: str

    on_disk: ClassVar[bool] = True
    shares_memory: ClassVar[bool] = True

    def __str__(self) -> str:
        return self.path

    def save(self, chunk: object) -> None:
        with spilling(os.path.dirname(self.path)), open(self.path, "wb") as file:
            write_value(file, chunk, cluster.dump)

    def load(self) -> object:
        with pa.memory_map(self.path) as file:
            return read_value(file, 0, file.read_buffer)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path)


class Room(NamedTuple):
    """How much one attempt may put into the store, and how its files are named."""

    nbytes: float
    prefix: str = ""

    def place(self, number: int) -> InFile:
        return InFile(f"{self.prefix}-{number}")

    def fill(self, items: Iterable[Storable | Report]) -> Iterator[Storable | Report]:
        """Pass on the first chunks and the report. From the first that does not fit, save all."""
        total = saved = 0
        for item in items:
            if not isinstance(item, Report):
                total += item.nbytes
            if isinstance(item, Report) or total <= self.nbytes:
                yield item
            else:
                self.place(saved).save(item)
                saved += 1

    def claim(self, count: int) -> list[InFile]:
        """Take charge of the saved chunks: each file goes when its `InFile` is dropped."""
        places = [self.place(number) for number in range(count)]
        for number, place in enumerate(places):
            weakref.finalize(place, self.place(number).delete).atexit = False
        return places

    def discard(self) -> None:
        """Delete what a failed attempt has saved."""
        number = 0
        while self.prefix and os.path.exists(self.place(number).path):
            self.place(number).delete()
            number += 1


class Overflow(TemporaryFolder):
    """The folder for those files."""

    def __init__(self, parent: str) -> None:
        with spilling(parent):
            super().__init__("raymr-spill-", parent)
        self.close.atexit = False  # Ray has to stop first

    def room(self, nbytes: float) -> Room:
        with spilling(self.path):  # a cleaner of temporary files may have taken it
            os.makedirs(self.path, 0o700, exist_ok=True)
        return Room(max(0, nbytes), os.path.join(self.path, uuid.uuid4().hex))
