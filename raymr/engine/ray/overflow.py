"""Files for the chunks that a single node's object store has no room for.

Ray would spill them itself, but it copies each one out and back in through further processes. A
file that one actor writes and another maps costs a fraction of that.
"""

import os
import pickle
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa

from raymr.base.janitor import TemporaryFolder
from raymr.engine.ray import cluster
from raymr.engine.scheduling.attempt import Report
from raymr.engine.stores.spill import spilling

ALIGNMENT = 64


@dataclass(frozen=True)
class InFile:
    """Stands in for an object reference. The file holds a pickle, and then its arrays."""

    path: str

    on_disk: ClassVar[bool] = True
    shares_memory: ClassVar[bool] = True

    def __str__(self) -> str:
        return self.path

    def save(self, chunk: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        pickled = cluster.dumps(chunk, buffers.append)
        with spilling(os.path.dirname(self.path)), open(self.path, "wb") as file:
            pickle.dump((pickled, [buffer.raw().nbytes for buffer in buffers]), file)
            for buffer in buffers:
                file.write(bytes(-file.tell() % ALIGNMENT))
                file.write(buffer.raw())

    def load(self) -> Any:
        with pa.memory_map(self.path) as file:
            pickled, sizes = pickle.load(file)
            buffers = []
            for size in sizes:
                file.seek(-file.tell() % ALIGNMENT, os.SEEK_CUR)
                buffers.append(file.read_buffer(size))
        return pickle.loads(pickled, buffers=buffers)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path)


class Room(NamedTuple):
    """How much one attempt may put into the store, and how its files are named."""

    nbytes: float
    prefix: str = ""

    def place(self, number: int) -> InFile:
        return InFile(f"{self.prefix}-{number}")

    def fill(self, items: Iterable[Any]) -> Iterator[Any]:
        """Pass on the first chunks and the report. From the first that does not fit, save all."""
        total = saved = 0
        for item in items:
            if isinstance(item, Report) or (total := total + item.nbytes) <= self.nbytes:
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
        while self.prefix and os.path.exists((place := self.place(number)).path):
            place.delete()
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
