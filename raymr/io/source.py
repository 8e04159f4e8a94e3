"""From what the user named (files, folders, globs, stdin) to a list of files."""

import codecs
import dataclasses
import os
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from pyarrow import fs

from raymr.engine.errors import InputError, RunError, UnreachableError
from raymr.engine.settings import require_at_least
from raymr.io.readers import Reader
from raymr.io.storage.files import File, modified_time
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.place import PathLike, Place, expand, is_hidden
from raymr.io.text.head import Delimiter

Paths = PathLike | Iterable[PathLike]

# Deciding a file's layout is mostly waiting for its first bytes.
THREADS = 8


@dataclasses.dataclass(frozen=True, kw_only=True)
class TextOptions:
    encoding: Annotated[str, "the text encoding of the input"] = "utf-8"
    max_bad_lines: Annotated[int, "pass over up to this many lines that cannot be read"] = 0

    def __post_init__(self) -> None:
        require_at_least(0, max_bad_lines=self.max_bad_lines)
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"--encoding {self.encoding} is unknown. Try utf-16 or cp1252."
            ) from None


@dataclasses.dataclass(frozen=True, kw_only=True)
class TableOptions(TextOptions):
    delimiter: Delimiter = None
    header: Annotated[
        bool | None, "whether the first row names the columns (default: detected)"
    ] = None
    comments: Annotated[bool, "whether lines that start with # or % are comments"] = True
    columns: Annotated[
        str | Sequence[str | int] | None, "the columns to read, as A,B: names, or numbers from 1"
    ] = None

    @property
    def wanted_columns(self) -> list[str]:
        listed = self.columns.split(",") if isinstance(self.columns, str) else self.columns or []
        return [str(column).strip() for column in listed]


def is_paths(value: object) -> bool:
    listed = value if isinstance(value, list | tuple) else [value]
    return bool(listed) and all(isinstance(item, str | os.PathLike) for item in listed)


class Source:
    """Input paths. They are looked up anew for each result, since everything is lazy.

    `choose_reader` decides how one file is read.
    """

    def __init__(
        self, paths: Paths, choose_reader: Callable[[File], Reader], options: TextOptions
    ) -> None:
        many = isinstance(paths, Iterable) and not isinstance(paths, str)
        listed: list[Any] = list(paths) if many else [paths]  # type: ignore[arg-type]
        if not is_paths(listed) or "" in listed:
            raise InputError(f"Expected a path or a list of paths, not {paths!r:.80}.")
        self.paths = [os.fspath(path) for path in listed]
        self.choose_reader, self.max_bad_lines = choose_reader, options.max_bad_lines
        self.encoding = codecs.lookup(options.encoding).name.removesuffix("-sig")
        self.readers: list[Reader] = []
        self._spools: dict[str, Any] = {}

    @property
    def files(self) -> list[File]:
        return [reader.file for reader in self.readers]

    def look_up(self) -> None:
        files: list[File] = []
        for path in self.paths:
            try:
                files += self._files_of(path)
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error}") from None
        with ThreadPoolExecutor(THREADS) as threads:
            try:
                self.readers = list(threads.map(self.choose_reader, files))
            except UnreachableError as error:
                raise RunError(str(error)) from None

    def describe(self) -> list[str]:
        """How the files are read, with one line for those that are alike."""
        alike = defaultdict(list)
        for reader in self.readers:
            alike[reader.description].append(reader.file.name)
        return [
            f"{first}{f' and {len(rest)} more' * bool(rest)}: {description}"
            for description, (first, *rest) in alike.items()
        ]

    def _files_of(self, path: str) -> Iterator[File]:
        is_pipe = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        if path == "-" or is_pipe:
            places = [self._spool(path)]
        elif not (places := expand(path)):
            raise InputError(f"{path}: no such file or folder, and nothing matches it.")
        folders: set[str] = set()
        files = (file for place in places for file in self._walk(place, place.info(), folders))
        yield from {file.place.path: file for file in files}.values()  # `d/**/*` matches them twice

    def _walk(self, place: Place, info: fs.FileInfo, folders: set[str]) -> Iterator[File]:
        if info.type == fs.FileType.File:
            if place.is_local and not os.access(place.path, os.R_OK):
                raise InputError(f"Cannot read {place.name}: permission denied.")
            yield File(place, info.size, modified_time(info, place), self.encoding)
        elif info.type != fs.FileType.Directory:
            raise InputError(f"{place.name} is a broken link, or not a regular file.")
        elif manifest := Manifest.read(place):
            yield from _parts(place, manifest)
        elif (real := os.path.realpath(place.path)) not in folders:  # links may run in a circle
            folders.add(real)
            for child, child_info in place.children():
                if not is_hidden(child_info.base_name):
                    yield from self._walk(child, child_info, folders)

    def _spool(self, path: str) -> Place:
        """Copy a pipe to a file, which can be split, and read again after a fault."""
        if path not in self._spools:
            spool = tempfile.NamedTemporaryFile(prefix="raymr-input-")  # noqa: SIM115
            weakref.finalize(self, spool.close)  # at exit too, where cycles are not collected
            with open(0 if path == "-" else path, "rb", closefd=path != "-") as pipe:
                shutil.copyfileobj(pipe, spool)
            spool.flush()
            self._spools[path] = spool
        place = Place.of(self._spools[path].name)
        return dataclasses.replace(place, name="stdin" if path == "-" else path)


def _parts(folder: Place, manifest: Manifest) -> Iterator[File]:
    for part in manifest.parts:
        place = folder / part.name
        info = place.info()
        if info.size != part.bytes:
            raise InputError(
                f"{place.name} is missing or changed since raymr wrote it. "
                "Write the result again, or delete its _SUCCESS to read the files as they are."
            )
        yield File(place, info.size, modified_time(info, place), manifest=manifest)
