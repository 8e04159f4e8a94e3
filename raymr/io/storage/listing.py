"""The files that a path, a folder or a pattern stands for."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pyarrow import fs

from raymr.base.errors import InputError
from raymr.io.storage import manifest, spark, uris
from raymr.io.storage.files import File, modified_time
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
from raymr.io.storage.staging import CHECKPOINT, LITTER, STAGING, recover

log = logging.getLogger("raymr")

Result = tuple[Manifest, dict[str, Part]]

TABLE_MARKERS = "_delta_log", ".hoodie", "metadata", spark.LOG
TABLE_REMEDY = "whose files also hold deleted rows. Export its current rows as Parquet."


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
    if not (matches := matches_of(place, listing.inspect, listing.pass_over)):
        is_escaped = uris.is_uri(place.name) and "%" in place.name
        advice = " A URI is decoded, so write a name's own % as %25." if is_escaped else ""
        raise InputError(f"{place.name}: no such file or folder, and nothing matches it.{advice}")
    first, info, _ = matches[0]
    if not info.is_file or first.path != place.path:
        listing.inspect_above(first.parent if info.is_file else first)
    found = (replace(f, root=place) for match in matches for f in listing.below(*match))
    files = listing.committed(list({_identity(file.place): file for file in found}.values()))
    kinds = {bool(file.manifest): file for file in reversed(files)}
    if len(kinds) > 1:
        raise _mixed(place, kinds[True].name, kinds[False].name)
    return files


def _identity(place: Place) -> tuple[str, str]:
    """`d/**/*` matches a file twice, and a link to its folder leads to it again."""
    return place.parent.real_path, place.base_name


class Listing:
    def __init__(self, passed_over: list[str]) -> None:
        self._passed_over = passed_over
        self._visited: set[str] = set()
        self._results: dict[str, Result | None] = {}
        self._streams: dict[str, set[str]] = {}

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

    def committed(self, files: list[File]) -> list[File]:
        """Without those that a Spark stream is still writing, or that a failed attempt left."""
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

    def below(self, place: Place, info: fs.FileInfo, folders: tuple[str, ...]) -> Iterator[File]:
        """`folders` lead to the place, from where the user's path or pattern starts to vary."""
        if info.type != fs.FileType.Directory:
            yield self.file(place, info, folders[:-1])
        else:
            yield from self._in_folder(place, folders)

    def file(self, place: Place, info: fs.FileInfo, folders: tuple[str, ...]) -> File:
        if info.type != fs.FileType.File:
            raise InputError(f"{place.name} is a broken link, or not a regular file.")
        if place.is_local and not os.access(place.path, os.R_OK):
            raise InputError(f"Cannot read {place.name}: permission denied.")
        file = File(place, info.size, modified_time(info, place), folders=folders)
        return self._as_part(file) if PART_NAME.fullmatch(place.base_name) else file

    def _in_folder(self, folder: Place, folders: tuple[str, ...]) -> Iterator[File]:
        if (real := folder.real_path) in self._visited:  # links may run in a circle
            return
        self._visited.add(real)
        children = dict(entries := folder.entries())
        if manifest.NAME in children and (result := Manifest.read(folder)):
            yield from _parts(folder, result, folders)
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
                yield from self._in_folder(folder / name, (*folders, name))
            else:
                yield self.file(folder / name, info, folders)

    def _as_part(self, file: File) -> File:
        """A part that is named by itself is still read as its manifest says."""
        folder, name = file.place.parent, file.place.base_name
        while not (result := self._result_in(folder)) and "=" in folder.base_name:
            folder, name = folder.parent, f"{folder.base_name}/{name}"
        if not result or not (part := result[1].get(name)):
            return file
        if part.bytes != file.size:
            raise _changed(file.place)
        return replace(file, manifest=result[0], header_bytes=part.header_bytes)

    def _result_in(self, folder: Place) -> Result | None:
        if folder.path not in self._results:
            self._results[folder.path] = None
            if result := Manifest.read(folder):
                parts = {part.name: part for part in result.parts}
                self._results[folder.path] = replace(result, parts=[]), parts
        return self._results[folder.path]


def _parts(folder: Place, result: Manifest, folders: tuple[str, ...]) -> Iterator[File]:
    found = {name: info for name, info in folder.entries(recursive=True) if info.is_file}
    brief = replace(result, parts=[])
    listed = {part.name for part in result.parts}
    in_commit = any((part.staged or part.name).startswith(STAGING) for part in result.parts)
    for name, info in found.items():
        hidden = any(map(is_hidden, name.split("/"))) or info.base_name in LITTER
        if not (hidden or name in listed or (in_commit and PART_NAME.fullmatch(name))):
            raise _mixed(folder, "its parts", (folder / name).name)
    for part in result.parts:
        place, info = folder / (part.staged or part.name), found.get(part.staged or part.name)
        if info is None or info.size != part.bytes:
            raise _changed(place)
        inner = *folders, *part.name.split("/")[:-1]
        file = File(place, info.size, modified_time(info, place), folders=inner, known_as=part.name)
        yield replace(file, manifest=brief, header_bytes=part.header_bytes)


def _changed(part: Place) -> InputError:
    return InputError(
        f"{part.name} is missing or changed since raymr wrote it. "
        "Write the result again, or delete its _SUCCESS to read the files as they are."
    )


def _mixed(place: Place, result: str, other: str) -> InputError:
    return InputError(
        f"{place.name} mixes a result of raymr's ({result}) with other files, such as {other}. "
        "Move one of them away, or name the inputs one by one."
    )


def _refuse_special(folder: Place, children: Children) -> None:
    """Folders whose files are not simply the rows."""
    unfinished = "_temporary" in children or any(name.startswith(STAGING) for name in children)
    if "_delta_log" in children:
        problem = f"a Delta table, {TABLE_REMEDY}"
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


def expanded(place: Place) -> list[Match]:
    """The place itself, or the matches of the wildcards that the user wrote."""
    return matches_of(as_meant(place), _refuse_special)
