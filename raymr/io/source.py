"""From what the user named (files, folders, globs, stdin) to a reader for each file."""

import codecs
import dataclasses
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from raymr.base.errors import InputError, RunError, UnreachableError
from raymr.base.janitor import TemporaryFolder
from raymr.io.options import TextOptions
from raymr.io.readers import Reader
from raymr.io.storage.files import File
from raymr.io.storage.listing import files_at
from raymr.io.storage.place import PathLike, Place
from raymr.io.storage.uris import display_name

Paths = PathLike | Iterable[PathLike]
T = TypeVar("T")

# Deciding a file's layout is mostly waiting for its first bytes.
THREADS = 8


def is_paths(value: object) -> bool:
    listed = value if isinstance(value, list | tuple) else [value]
    return bool(listed) and all(isinstance(item, str | os.PathLike) for item in listed)


def and_more(first: str, others: int) -> str:
    return f"{first} and {others} more" if others else first


class Inputs:
    """Paths. They are looked up anew for each result, since everything is lazy."""

    def __init__(self, paths: Paths, options: TextOptions) -> None:
        if isinstance(paths, Iterable) and not isinstance(paths, str):
            listed = list(paths)
        else:
            listed = [paths]
        if not is_paths(listed) or "" in listed:
            raise InputError(f"Expected a path or a list of paths, not {paths!r:.80}.")
        self.options = options
        self._paths = [os.fspath(path) for path in listed]
        self._spools: dict[str, TemporaryFolder] = {}
        self.passed_over: list[str] = []  # at the latest look

    @property
    def name(self) -> str:
        return and_more(display_name(self._paths[0]), len(self._paths) - 1)

    def files(self) -> list[File]:
        encoding = codecs.lookup(self.options.encoding).name.removesuffix("-sig")
        files: list[File] = []
        hidden: list[str] = []
        for path in self._paths:
            try:
                files += files_at(self._spool(path) if _is_pipe(path) else Place.of(path), hidden)
            except OSError as error:
                raise InputError(f"Cannot read {display_name(path)}: {error}") from None
        self.passed_over = sorted(set(hidden) - {file.name for file in files})
        return [
            file
            if file.manifest or file.encoding == encoding
            else dataclasses.replace(file, encoding=encoding)
            for file in files
        ]

    def _spool(self, path: str) -> Place:
        """Copy a pipe to a file, which can be split, and read again after a fault."""
        if path not in self._spools:
            folder = TemporaryFolder("raymr-input-")
            with (
                open(0 if path == "-" else path, "rb", closefd=path != "-") as pipe,
                open(os.path.join(folder.path, "copy"), "wb") as copy,
            ):
                shutil.copyfileobj(pipe, copy)
            self._spools[path] = folder
        place = Place.of(self._spools[path].path) / "copy"
        return dataclasses.replace(place, name="stdin" if path == "-" else path)


def _is_pipe(path: str) -> bool:
    return path == "-" or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def examine_files(examine: Callable[[File], T], files: Iterable[File]) -> list[T]:
    """Look at the starts of the files, several at a time."""

    def examine_one(file: File) -> T:
        try:
            return examine(file)
        except UnreachableError as error:
            raise RunError(str(error)) from None
        finally:
            file.peek.forget()

    files = list(files)
    if len(files) == 1:
        return [examine_one(files[0])]
    with ThreadPoolExecutor(THREADS) as threads:
        return list(threads.map(examine_one, files))


def describe_readers(readers: Iterable[Reader]) -> list[str]:
    """How the files are read, with one line for those that are alike."""
    alike = defaultdict(list)
    for reader in readers:
        alike[reader.description].append(reader.file.name)
    return [
        f"{and_more(first, len(rest))}: {description}"
        for description, (first, *rest) in alike.items()
    ]


class Source(Inputs):
    """Files that are each read by the reader that `choose_reader` gives."""

    def __init__(
        self, paths: Paths, choose_reader: Callable[[File], Reader], options: TextOptions
    ) -> None:
        super().__init__(paths, options)
        self.choose_reader = choose_reader
        self.readers: list[Reader] = []

    def look_up(self) -> None:
        self.readers = examine_files(self.choose_reader, self.files())
