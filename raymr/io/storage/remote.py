"""Reading an object in few requests."""

import io
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from raymr.base.errors import RunError
from raymr.base.units import KB, MB
from raymr.io.storage.uris import S3_ATTEMPTS

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Each request costs tens of milliseconds, in which this much could have arrived many times over.
WINDOW_BYTES = 16 * MB
MAX_WINDOW_BYTES = 4 * WINDOW_BYTES + MB
# A split's last line goes on past its end, but seldom by more than this.
OVERHANG_BYTES = 64 * KB
SECOND_WINDOW_BYTES = 2 * MB
FIRST_PAUSE_SECONDS = 0.025


@dataclass
class Peek:
    """An object's handle and first bytes, kept while the driver decides how to read it."""

    handle: pa.NativeFile | None = None
    start: bytes = b""

    def __reduce__(self) -> tuple[type["Peek"], tuple[()]]:
        """Neither travels to an actor."""
        return Peek, ()

    def forget(self) -> None:
        self.handle = None
        self.start = b""


class Windowed(io.RawIOBase):
    """Serves small reads from a window of `size` bytes. `first` is one that starts at 0."""

    def __init__(self, handle: pa.NativeFile, name: str, size: int, first: bytes = b"") -> None:
        self._handle = handle
        self._name = name
        self._size = min(size, MAX_WINDOW_BYTES)
        self._end = handle.size()
        self._position = 0
        self.window = first
        self.start = 0  # where the window starts in the object
        self.requests = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._end}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer).cast("B")
        done = 0
        while done < len(target) and self._position < self._end:
            if not self.start <= self._position < self.start + len(self.window):
                self._fetch(max(self._size, len(target) - done))
            part = memoryview(self.window)[self._position - self.start :][: len(target) - done]
            target[done : done + len(part)] = part
            done += len(part)
            self._position += len(part)
        return done

    def _fetch(self, size: int) -> None:
        if self.window and self._size:  # a reader that goes past a small window will go on
            size = max(size, SECOND_WINDOW_BYTES)
        self.start = self._position
        self.requests += 1
        self.window = b""  # or it would stay in memory while the next arrives
        self.window = self._read(min(size, self._end - self.start))
        if not self.window:
            raise RunError(f"{self._name} became shorter during the run.")

    def _read(self, size: int) -> bytes:
        """Arrow retries by itself, except where a refusal is longer than the bytes asked for."""
        for attempt in range(S3_ATTEMPTS):
            try:
                return self._handle.read_at(size, self.start)
            except OSError as error:
                if "Failed to flush response stream" not in str(error):
                    raise RunError(f"Cannot read {self._name}: {error}") from None
            time.sleep(FIRST_PAUSE_SECONDS * 2**attempt)
        raise RunError(f"Cannot read {self._name}: the store is busy, or refuses access.")
