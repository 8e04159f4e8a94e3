"""One input file, and its bytes as UTF-8 whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from raymr.engine.errors import InputError, UnreachableError
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.place import Place

DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".zst": lambda raw: pa.CompressedInputStream(raw, "zstd"),
}

# What does not decode becomes invalid UTF-8, so that its line is reported like any other bad one.
codecs.register_error("raymr", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class File:
    place: Place
    size: int
    modified: int | None
    encoding: str = "utf-8"
    manifest: Manifest | None = None  # of the result that it is a part of

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def compression(self) -> str | None:
        suffix = PurePosixPath(self.place.path).suffix.lower()
        return suffix if suffix in DECOMPRESSORS else None

    @property
    def suffix(self) -> str:
        """The extension under any compression's."""
        path = PurePosixPath(self.place.path.lower())
        return (path.with_suffix("") if self.compression else path).suffix

    @property
    def splittable(self) -> bool:
        return not self.compression and self.encoding == "utf-8"

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The file's own bytes, with a check before and after that it is the one planned for."""
        self._check()
        try:
            raw = self.place.filesystem.open_input_file(self.place.path)
        except OSError as error:
            raise UnreachableError(f"Cannot open {self.name}: {error}") from None
        with raw:
            try:
                yield raw
            except (OSError, EOFError, zlib.error, pa.ArrowInvalid) as error:
                self._check()
                raise InputError(f"{self.name} is damaged or cut short: {error}") from None
        self._check()

    @contextmanager
    def open_text(self) -> Iterator[Any]:
        """A stream of UTF-8. It can seek if the file is splittable."""
        with self.open() as stream:
            if self.compression and self.size:
                stream = DECOMPRESSORS[self.compression](stream)
            yield stream if self.encoding == "utf-8" else Recoded(stream, self)

    def starts_with(self, magic: bytes) -> bool:
        with self.open() as raw:
            return raw.read(len(magic)) == magic

    def _check(self) -> None:
        try:
            now = self.place.info()
        except OSError as error:
            raise UnreachableError(f"Cannot open {self.name}: {error}") from None
        if (now.size, modified_time(now, self.place)) != (self.size, self.modified):
            raise UnreachableError(
                f"{self.name} changed during the run. Run again once nothing writes to it."
            )


def modified_time(info: Any, place: Place) -> int | None:
    if info.mtime_ns is None or place.is_in_job_folder:  # each node unpacks its own copy
        return None
    # Object stores give fractions of a second in a listing, but not for a single object.
    return info.mtime_ns if place.is_local else info.mtime_ns // 10**9


class Recoded(io.RawIOBase):
    def __init__(self, stream: Any, file: File) -> None:
        self.text = io.TextIOWrapper(stream, file.encoding, errors="raymr", newline="")
        self.file, self.rest = file, b""

    def readinto(self, target: Any) -> int:
        try:
            data = self.rest or self.text.read(len(target)).encode(errors="surrogatepass")
        except UnicodeError as error:
            raise InputError(f"{self.file.name}: {error}. Check --encoding.") from None
        count = min(len(data), len(target))
        target[:count], self.rest = data[:count], data[count:]
        return count
