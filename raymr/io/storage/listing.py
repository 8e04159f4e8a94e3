"""The files that a path, a folder or a pattern stands for."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from pyarrow import fs

from raymr.base.errors import InputError
from raymr.io.storage import delta, journal, manifest, spark, uris
from raymr.io.storage.files import File, modified_time
from raymr.io.storage.locks import LEASES
from raymr.io.storage.manifest import PART_NAME, Manifest, Part
from raymr.io.storage.patterns import (
    MARKER,
    Children,
    Match,
    as_meant,
    matches_of,
    refuse_unopenable,
)
from raymr.io.storage.place import NO_NAMES, Place, is_hidden
from raymr.io.storage.remote import Peek
from raymr.io.storage.result_files import changed_error, files_of_result, mixed_error
from raymr.io.storage.staging import CHECKPOINT, STAGING, recover

log = logging.getLogger("raymr")

TABLE_MARKERS = delta.LOG, ".hoodie", "metadata", spark.LOG
TABLE_REMEDY = "whose files also hold deleted rows. Export its current rows as Parquet."


class Result(NamedTuple):
    """A folder that raymr wrote."""

    folder: Place
    manifest: Manifest
    parts: dict[str, Part]


def files_at(place: Place, passed_over: list[str] | None = None) -> list[File]:
    """Each file once, in the order of their names. Hidden names are added to `passed_over`."""
    place = as_meant(place)
    recover(place)
    listing = Listing([] if passed_over is None else passed_over)
    if not place.is_local:
        with suppress(OSError):  # opening an object tells as much as asking about it
            handle, info = place.opened()
            if info.size and not place.is_also_folder():
                return [replace(listing.file(place, info, ()), peek=Peek(handle))]
    matches = matches_of(place, listing.inspect, listing.pass_over)
    if not matches:
        is_escaped = uris.is_uri(place.name) and "%" in place.name
        advice = " A URI is decoded, so write a name's own % as %25." if is_escaped else ""
        raise InputError(f"{place.name}: no such file or folder, and nothing matches it.{advice}")
    first = matches[0]
    if not first.info.is_file:
        listing.inspect_above(first.place)
    elif first.place.path != place.path:
        listing.inspect_above(first.place.parent)
    found = (replace(file, root=place) for match in matches for file in listing.files_of(match))
    distinct = {listing.identity(file.place): file for file in found}
    files = listing.drop_uncommitted(list(distinct.values()))
    parts = [file for file in files if file.manifest]
    others = [file for file in files if not file.manifest]
    if parts and others:
        raise mixed_error(place, parts[0].name, others[0].name)
    return files


class Listing:
    """What one walk through folders has learnt of them."""

    def __init__(self, passed_over: list[str]) -> None:
        self._passed_over = passed_over
        self._visited: set[str] = set()
        self._real_paths: dict[str, str] = {}
        self._results: dict[str, Result | None] = {}
        self._streams: dict[str, set[str]] = {}  # what Spark has committed, by folder
        self._claimed: set[str] = set()  # the paths of parts that are entering or leaving a table

    def identity(self, place: Place) -> tuple[str, str]:
        """`d/**/*` matches a file twice, and a link to its folder leads to it again."""
        folder, _, name = place.path.rpartition("/")
        if folder not in self._real_paths:
            self._real_paths[folder] = place.parent.real_path
        return self._real_paths[folder], name

    def inspect(self, folder: Place, children: Children) -> None:
        _refuse_special(folder, children)
        if spark.LOG in children:
            self._streams[folder.path] = spark.committed_names(folder)

    def pass_over(self, place: Place) -> None:
        if not MARKER.fullmatch(place.base_name):
            self._passed_over.append(place.name)

    def inspect_above(self, folder: Place) -> None:
        """A partition of a table, or the `data` of an Iceberg table, is subject to its log too."""
        while "=" in folder.base_name or folder.base_name == "data":
            folder = folder.parent
            self.inspect(folder, _table_markers(folder))

    def drop_uncommitted(self, files: list[File]) -> list[File]:
        """The files without those that a Spark stream is writing, or a failed attempt left."""
        files = [file for file in files if file.place.path not in self._claimed]
        for path, names in self._streams.items():
            inside = f"{path}/"
            strays = [
                file.place
                for file in files
                if file.place.path.startswith(inside) and file.place.base_name not in names
            ]
            if strays:
                log.warning(
                    f"Passing over files that the Spark stream has not committed: {len(strays):,}, "
                    f"such as {strays[0].name}."
                )
                paths = {stray.path for stray in strays}
                files = [file for file in files if file.place.path not in paths]
        return files

    def files_of(self, match: Match) -> Iterator[File]:
        if match.info.type == fs.FileType.Directory:
            yield from self._files_in(match.place, match.names)
        else:
            yield self.file(match.place, match.info, match.names[:-1])

    def file(self, place: Place, info: fs.FileInfo, folders: tuple[str, ...]) -> File:
        if info.type != fs.FileType.File:
            raise InputError(f"{place.name} is a broken link, or not a regular file.")
        if place.is_local and not os.access(place.path, os.R_OK):
            raise InputError(f"Cannot read {place.name}: permission denied.")
        file = File(place, info.size, modified_time(info, place), folders=folders)
        return self._as_part(file) if PART_NAME.fullmatch(place.base_name) else file

    def _files_in(self, folder: Place, folders: tuple[str, ...]) -> Iterator[File]:
        real_path = folder.real_path
        if real_path in self._visited:  # links may run in a circle
            return
        self._visited.add(real_path)
        entries = folder.entries()
        children = dict(entries)
        if manifest.NAME in children and (result := Manifest.read(folder)):
            yield from files_of_result(folder, result, folders)
            return
        if delta.LOG in children:
            yield from delta.current_files(folder, folders)
            return
        self.inspect(folder, children)
        refuse_unopenable(folder, children, [])
        for name, info in entries:
            is_partition = "=" in name and info.type == fs.FileType.Directory
            if name in NO_NAMES:
                continue
            if is_hidden(name) and not is_partition:
                self.pass_over(folder / name)
            elif info.type == fs.FileType.Directory:
                yield from self._files_in(folder / name, (*folders, name))
            else:
                yield self.file(folder.listed_child(name), info, folders)

    def _as_part(self, file: File) -> File:
        """A part that is named by itself is still read as its manifest says."""
        folder = file.place.parent
        name = file.place.base_name
        result = self._result_in(folder)
        while not result and "=" in folder.base_name:
            name = f"{folder.base_name}/{name}"
            folder = folder.parent
            result = self._result_in(folder)
        if not result:
            return file
        if name not in result.parts:
            if name in journal.claimed_parts(result.folder):
                self._claimed.add(file.place.path)
            return file
        part = result.parts[name]
        if part.bytes != file.size:
            raise changed_error(file.place)
        return replace(
            file,
            manifest=result.manifest.for_part(part),
            header_bytes=part.header_bytes,
            columns=part.columns,
        )

    def _result_in(self, folder: Place) -> Result | None:
        if folder.path not in self._results:
            self._results[folder.path] = None
            if result := Manifest.read(folder):
                parts = {part.name: part for part in result.parts}
                self._results[folder.path] = Result(folder, result, parts)
        return self._results[folder.path]


def _refuse_special(folder: Place, children: Children) -> None:
    """Raise for a folder whose files are not simply its rows."""
    unfinished = "_temporary" in children or any(
        name.startswith((STAGING, journal.NAME)) for name in children
    )
    unfinished |= LEASES in children and all(map(is_hidden, children))
    if delta.LOG in children:
        problem = "a Delta table, whose files also hold deleted rows. Name its folder alone."
    elif ".hoodie" in children:
        problem = f"a Hudi table, {TABLE_REMEDY}"
    elif _is_iceberg(folder, children):
        problem = f"an Iceberg table, {TABLE_REMEDY}"
    elif unfinished and manifest.NAME not in children:
        problem = "the output of a job that did not finish. Wait for that job, or run it again."
    elif CHECKPOINT in children:
        problem = "a checkpoint, which only checkpoint() reads. Write the dataset instead."
    else:
        return
    raise InputError(f"{folder.name or '.'} is {problem}")


def _table_markers(folder: Place) -> Children:
    """Each is asked for by name, since the folder may be a whole bucket, or closed to listing."""
    if folder.path:
        with suppress(OSError):
            infos = {name: (folder / name).info() for name in TABLE_MARKERS}
            return {name: info for name, info in infos.items() if info.type != fs.FileType.NotFound}
    return {}


def _is_iceberg(folder: Place, children: Children) -> bool:
    if "metadata" not in children or children["metadata"].is_file:
        return False
    return any(".metadata.json" in name for name in (folder / "metadata").children())


def expand_wildcards(place: Place) -> list[Match]:
    """The place itself, or the matches of the wildcards that the user wrote."""
    return matches_of(as_meant(place), _refuse_special)
