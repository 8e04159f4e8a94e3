"""Spilling values to disk. All of the engine does it by `write_value` and `read_value`.

`SpillFiles` serve one process. Actors share values through `ray/overflow.py`, which maps files.
"""

import os
import pickle
import struct
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, ClassVar

import numpy as np

from raymr.base.errors import RunError
from raymr.base.messages import Flag, Message
from raymr.base.units import KB, MB
from raymr.engine.context import running
from raymr.engine.settings import Settings

# A file takes no more values once it has this share of all that is spilled. Space then comes back
# in small steps, and a terabyte still needs only about two hundred open files.
FILE_SHARE = 1 / 16
MIN_FILE_BYTES = 4 * MB

# Arrow's and numpy's vector instructions want arrays to start at a multiple of this.
ALIGNMENT = 64
# A smaller array is copied with the pickle sooner than it is found and read by itself.
MIN_SEPARATE_BYTES = 4 * KB
POSITION = struct.Struct("Q")

MAKE_ROOM = Message("Free some space, or name another folder with ", Flag("spill"), ".")


def write_value(file: IO[bytes], value: object, dump: Callable[..., None] = pickle.dump) -> None:
    """Write where the pickle ends, the pickle, the sizes of its large arrays, and those arrays.

    They stand apart and aligned, so that a reader who maps the file can use them in place.
    """
    arrays: list[memoryview] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        array = buffer.raw()
        if array.nbytes < MIN_SEPARATE_BYTES:
            return True
        arrays.append(array)
        return False

    start = file.tell()
    file.write(POSITION.pack(0))
    dump(value, file, pickle.HIGHEST_PROTOCOL, buffer_callback=stays_in_pickle)
    pickle_end = file.tell()
    pickle.dump([array.nbytes for array in arrays], file)
    for array in arrays:
        file.write(bytes(-file.tell() % ALIGNMENT))
        file.write(array)
    end = file.tell()
    file.seek(start)
    file.write(POSITION.pack(pickle_end))
    file.seek(end)
    file.flush()


def read_value(file: IO[bytes], start: int, read_array: Callable[[int], object]) -> object:
    """`read_array` gives that many of the file's next bytes, as a copy or in place."""
    file.seek(start)
    (pickle_end,) = POSITION.unpack(file.read(POSITION.size))
    file.seek(pickle_end)
    arrays = []
    for size in pickle.load(file):
        file.seek(-file.tell() % ALIGNMENT, os.SEEK_CUR)
        arrays.append(read_array(size))
    file.seek(start + POSITION.size)
    return pickle.load(file, buffers=arrays)


@contextmanager
def spilling(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"Cannot spill to {folder}: {error.strerror}. ", MAKE_ROOM) from None


class SpillFile:
    """A file with no name, so that not even a killed process leaves it behind."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.spill_folder()
        self.file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        self.nbytes = 0
        self._lock = threading.Lock()
        weakref.finalize(self, self.file.close)

    def add(self, value: object) -> "Spilled":
        with self._lock, spilling(self.folder):
            start = self.file.seek(0, os.SEEK_END)
            write_value(self.file, value)
            self.nbytes = end = self.file.tell()
        if context := running.get(None):
            context.tally.bytes_spilled += end - start
        return Spilled(self, start)

    def load(self, start: int) -> object:
        with self._lock:
            return read_value(self.file, start, self._copy_array)

    def _copy_array(self, size: int) -> memoryview:
        array = np.empty(size, np.uint8).data
        self.file.readinto(array)
        return array


class SpillFiles:
    """A series of files, each of which goes with its last value.

    In a single file, one value that lasts, such as a cache's, would keep the space of all others.
    """

    def __init__(self) -> None:
        self._files: list[weakref.ref[SpillFile]] = []

    def add(self, settings: Settings, value: object) -> "Spilled":
        files = list(filter(None, (ref() for ref in self._files)))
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

    def load(self) -> Any:  # noqa: ANN401 (as pickle's)
        return self.spill.load(self.start)
