"""One input file, and its bytes as UTF-8 whatever its compression and encoding."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import pyarrow as pa
from pyarrow import fs

from raymr.base.errors import InputError, RunError, UnreachableError
from raymr.base.messages import Flag
from raymr.base.units import KB, MB
from raymr.io.storage.compression import DAMAGE, DECOMPRESSORS, Stream, refuse_packed
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.place import Place
from raymr.io.storage.remote import WINDOW_BYTES, Peek, Windowed

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# What does not decode becomes invalid UTF-8, so that its line is reported like any other bad one.
codecs.register_error("raymr", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class File:
    place: Place
    size: int
    modified: int | None
    encoding: str = "utf-8"
    manifest: Manifest | None = None  # of the result that it is a part of
    header_bytes: int = 0  # as that manifest says
    columns: tuple[str, ...] | None = None  # if that manifest has others, or in another order
    known_as: str = ""  # the final name of a staged part, whose extensions give its format
    root: Place | None = None  # the folder or the pattern that the user named
    folders: tuple[str, ...] = ()  # those between what the user named and the file
    verbatim: bool = False  # its bytes need not be UTF-8, and byte order marks stay
    peek: Peek = field(default_factory=Peek, compare=False)

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def compression(self) -> str | None:
        suffix = os.path.splitext(self.known_as or self.place.path)[1].lower()
        return suffix if suffix in DECOMPRESSORS else None

    @property
    def suffix(self) -> str:
        """The extension under any compression's."""
        path = PurePosixPath((self.known_as or self.place.path).lower())
        return (path.with_suffix("") if self.compression else path).suffix

    @property
    def splittable(self) -> bool:
        return not self.compression and self.encoding == "utf-8"

    @contextmanager
    def open(self, window: int = WINDOW_BYTES) -> Iterator[Stream]:
        """The bytes as they are stored. Raises if the file has changed, before or while it is read.

        An object is fetched `window` bytes at a time, and one request needs no second check.
        """
        with self._open_unchanged() as handle:
            raw = handle if self.place.is_local else Windowed(handle, self.name, window)
            with self._explaining_damage():
                yield raw
        if self.place.is_local or raw.requests > 1:
            self._open_unchanged().close()

    @contextmanager
    def open_start(self) -> Iterator[Stream]:
        """`open` for the driver, which looks at a file's start several times."""
        if self.place.is_local:
            with self.open() as raw:
                yield raw
            return
        # bzip2 gives no text until it has a whole block, which may have 900 KB.
        window = MB if self.compression == ".bz2" else 128 * KB
        peek = self.peek
        peek.handle = peek.handle or self._open_unchanged()
        windowed = Windowed(peek.handle, self.name, window, peek.start)
        try:
            with self._explaining_damage():
                yield windowed
        finally:
            if windowed.start == 0:
                peek.start = windowed.window

    def decompressed(self, raw: Stream) -> Stream:
        return DECOMPRESSORS[self.compression](raw) if self.compression and self.size else raw

    def as_text(self, raw: Stream) -> Stream:
        """A stream of UTF-8. It can seek if the file is splittable."""
        # Decoding would hide the bytes by which a packed file is known.
        if not (self.encoding.startswith("utf") or self.compression):
            refuse_packed(self.name, self.suffix, raw.read(4))
            raw.seek(0)
        stream = self.decompressed(raw)
        if self.encoding == "utf-8":
            return stream
        # The stubs ask for a stream with a `name`, which the wrapper does without.
        text = io.TextIOWrapper(stream, self.encoding, errors="raymr", newline="")  # type: ignore[type-var]
        return Recoded(text, self.name)

    def starts_with(self, magic: bytes) -> bool:
        with self.open_start() as raw:
            return raw.read(len(magic)) == magic

    def _open_unchanged(self) -> pa.NativeFile:
        try:
            handle, now = self.place.opened()
        except FileNotFoundError:
            raise UnreachableError(
                f"{self.name} was deleted during the run. Run again once nothing else writes there."
            ) from None
        except OSError as error:
            raise UnreachableError(f"Cannot open {self.name}: {error}") from None
        if (now.size, modified_time(now, self.place)) != (self.size, self.modified):
            raise UnreachableError(
                f"{self.name} changed during the run. Run again once nothing writes to it."
            )
        return handle

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            self._open_unchanged().close()  # a file that is being replaced looks damaged too
            if getattr(error, "errno", None):
                raise RunError(f"Cannot read {self.name}: {error}") from None
            if "requires too much memory" in str(error):
                raise InputError(
                    f"{self.name} was compressed with a window over 128 MB, as by `zstd --long`. "
                    "Unpack it with `zstd -d --long=31`, or compress it without that flag."
                ) from None
            raise InputError(f"{self.name} is damaged or cut short: {error}") from None


def modified_time(info: fs.FileInfo, place: Place) -> int | None:
    if info.mtime_ns is None or place.is_in_job_folder:  # each node unpacks its own copy
        return None
    # Object stores give fractions of a second in a listing, but not for a single object.
    return info.mtime_ns if place.is_local else info.mtime_ns // 10**9


class Recoded(io.RawIOBase):
    """Decoded text as a stream of UTF-8."""

    def __init__(self, text: io.TextIOBase, name: str) -> None:
        self._text = text
        self._name = name
        self._rest = b""

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        try:
            data = self._rest or self._text.read(len(target)).encode(errors="surrogatepass")
        except UnicodeError as error:
            raise InputError(f"{self._name}: {error}. Check ", Flag("encoding"), ".") from None
        count = min(len(data), len(target))
        target[:count] = data[:count]
        self._rest = data[count:]
        return count
