"""Files for the chunks that a private Ray's object store has no room for.

Ray would spill them itself, but it copies each one out and back in through further processes. A
file that one actor writes and another maps costs a fraction of that.
"""

import itertools
import os
import pickle
import subprocess
import tempfile
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from raymr.engine import cluster
from raymr.engine.attempt import Report
from raymr.engine.spill import spilling

ALIGNMENT = 64
# Waits for its input to close, which happens however the driver ends. An actor may just be adding
# a last file then.
JANITOR = 'read _; rm -rf "$0" 2>/dev/null || { sleep 1; rm -rf "$0"; }'


@dataclass(frozen=True)
class Parked:
    """Stands in for an object reference. The file holds a pickle, and then its arrays."""

    path: str

    def hex(self) -> str:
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

    def places(self) -> Iterator[Parked]:
        numbers = itertools.count() if self.prefix else ()
        return (Parked(f"{self.prefix}-{number}") for number in numbers)

    def fill(self, items: Iterable[Any]) -> Iterator[Any]:
        """Pass on the first chunks and the report, and park the chunks between."""
        left, places = self.nbytes, self.places()
        for item in items:
            if isinstance(item, Report) or (left := left - item.nbytes) >= 0:
                yield item
            else:
                next(places).save(item)

    def parked(self) -> list[Parked]:
        """What the attempt has parked. Each file goes when its `Parked` is dropped."""
        found = list(itertools.takewhile(lambda place: os.path.exists(place.path), self.places()))
        for place in found:
            weakref.finalize(place, Parked(place.path).delete).atexit = False
        return found


class Overflow:
    """The folder for those files. It goes when closed, or when the driver ends in any way."""

    def __init__(self, parent: str) -> None:
        with spilling(parent):
            self.folder = tempfile.mkdtemp(prefix="raymr-spill-", dir=parent)
        janitor = subprocess.Popen(
            ["sh", "-c", JANITOR, self.folder], stdin=subprocess.PIPE, start_new_session=True
        )
        self.close = weakref.finalize(self, janitor.communicate)
        self.close.atexit = False  # Ray has to stop first

    def room(self, nbytes: float) -> Room:
        return Room(max(0, nbytes), os.path.join(self.folder, uuid.uuid4().hex))
