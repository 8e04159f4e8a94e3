"""The files that a path, a folder or a pattern stands for."""

import fnmatch
import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from pyarrow import fs

from raymr.engine.errors import InputError
from raymr.io.storage import manifest
from raymr.io.storage.files import File, modified_time
from raymr.io.storage.manifest import PART_NAME, Manifest, Part
from raymr.io.storage.place import Place, is_hidden
from raymr.io.storage.remote import Peek
from raymr.io.storage.staging import CHECKPOINT, LITTER, STAGING, recover

Children = Mapping[str, fs.FileInfo]
Match = tuple[Place, fs.FileInfo, tuple[str, ...]]
Result = tuple[Manifest, dict[str, Part]]

TABLE_MARKERS = "_delta_log", ".hoodie", "metadata"
TABLE_REMEDY = "whose files also hold deleted rows. Export its current rows as Parquet."


def files_at(place: Place) -> list[File]:
    """Each file once, in the order of their names."""
    recover(place)
    if not place.is_local:
        with suppress(OSError):  # opening an object tells as much as asking about it
            handle, info = place.opened()
            if info.size:
                return [replace(Listing().file(place, info, ()), peek=Peek(handle))]
    listing = Listing()
    if not (matches := expanded(place)):
        raise InputError(f"{place.name}: no such file or folder, and nothing matches it.")
    first, info, _ = matches[0]
    if not info.is_file or first.path != place.path:
        _refuse_table_above(first.parent if info.is_file else first)
    found = (replace(f, root=place) for match in matches for f in listing.below(*match))
    files = list({_identity(file.place): file for file in found}.values())
    kinds = {bool(file.manifest): file for file in reversed(files)}
    if len(kinds) > 1:
        raise _mixed(place, kinds[True].name, kinds[False].name)
    return files


def _identity(place: Place) -> tuple[str, str]:
    """`d/**/*` matches a file twice, and a link to its folder leads to it again."""
    return place.parent.real_path, place.base_name


class Listing:
    def __init__(self) -> None:
        self._visited: set[str] = set()
        self._results: dict[str, Result | None] = {}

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
        children = folder.children()
        if manifest.NAME in children and (result := Manifest.read(folder)):
            yield from _parts(folder, result, folders)
            return
        _refuse_special(folder, children)
        for name, info in children.items():
            if is_hidden(name) and not ("=" in name and info.type == fs.FileType.Directory):
                continue
            if info.type == fs.FileType.Directory:
                yield from self._in_folder(folder / name, (*folders, name))
            else:
                yield self.file(folder / name, info, folders)

    def _as_part(self, file: File) -> File:
        """A part that is named by itself is still read as its manifest says."""
        folder, name = file.place.parent, file.place.base_name
        while not (result := self._result_in(folder)) and "=" in folder.base_name:
            folder, name = folder.parent, f"{folder.base_name}/{name}"
        if result and (part := result[1].get(name)) and part.bytes == file.size:
            return replace(file, manifest=result[0], header_bytes=part.header_bytes)
        return file

    def _result_in(self, folder: Place) -> Result | None:
        if folder.path not in self._results:
            self._results[folder.path] = None
            if result := Manifest.read(folder):
                parts = {part.name: part for part in result.parts}
                self._results[folder.path] = replace(result, parts=[]), parts
        return self._results[folder.path]


def _parts(folder: Place, result: Manifest, folders: tuple[str, ...]) -> Iterator[File]:
    found, brief = folder.children(recursive=True), replace(result, parts=[])
    listed = {part.name for part in result.parts}
    in_commit = any((part.staged or part.name).startswith(STAGING) for part in result.parts)
    for name, info in found.items():
        hidden = any(map(is_hidden, name.split("/"))) or info.base_name in LITTER
        if info.is_file and not (
            hidden or name in listed or (in_commit and PART_NAME.fullmatch(name))
        ):
            raise _mixed(folder, "its parts", (folder / name).name)
    for part in result.parts:
        place, info = folder / (part.staged or part.name), found.get(part.staged or part.name)
        if info is None or info.size != part.bytes:
            raise InputError(
                f"{place.name} is missing or changed since raymr wrote it. "
                "Write the result again, or delete its _SUCCESS to read the files as they are."
            )
        inner = *folders, *part.name.split("/")[:-1]
        file = File(place, info.size, modified_time(info, place), folders=inner, known_as=part.name)
        yield replace(file, manifest=brief, header_bytes=part.header_bytes)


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


def _refuse_table_above(folder: Place) -> None:
    """A partition of a Delta table, or the `data` of an Iceberg table, has its deleted rows too."""
    while "=" in folder.base_name or folder.base_name == "data":
        folder = folder.parent
        with suppress(OSError):
            markers = {n: i for n, i in folder.children().items() if n in TABLE_MARKERS}
            _refuse_special(folder, markers)


def _is_iceberg(folder: Place, children: Children) -> bool:
    if "metadata" not in children or children["metadata"].is_file:
        return False
    return any(".metadata.json" in name for name in (folder / "metadata").children())


def expanded(place: Place) -> list[Match]:
    """The place itself, or the matches of the wildcards that the user wrote."""
    if (info := place.info()).type != fs.FileType.NotFound:
        return [(place, info, ())]
    patterns: list[str] = []
    while glob.has_magic(place.name):
        place, patterns = place.parent, [place.base_name, *patterns]
    return _matches(place, patterns, (), set()) if patterns and place.is_folder() else []


def _matches(
    folder: Place, patterns: list[str], folders: tuple[str, ...], visited: set[tuple[str, int]]
) -> list[Match]:
    if (visit := (folder.real_path, len(patterns))) in visited:  # links may run in a circle
        return []
    visited.add(visit)
    if patterns == ["**"]:
        return [(folder, fs.FileInfo(folder.path, fs.FileType.Directory), folders)]
    (pattern, *rest), children = patterns, folder.children()
    found = _matches(folder, rest, folders, visited) if pattern == "**" else []
    rest = patterns if pattern == "**" else rest
    for name, info in children.items():
        if _fits(name, pattern):
            if not rest:
                found.append((folder / name, info, (*folders, name)))
            elif info.type == fs.FileType.Directory:
                found += _matches(folder / name, rest, (*folders, name), visited)
    if found:
        _refuse_special(folder, children)
    return found


def _fits(name: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(name, pattern) and (is_hidden(pattern) or not is_hidden(name))


def would_read(names: list[str], patterns: list[str]) -> bool:
    """Whether a path, which need not exist, is a match of a pattern or lies in one."""
    if not names or not patterns:
        return not any(map(is_hidden, names)) and patterns in ([], ["**"])
    (name, *below), (pattern, *rest) = names, patterns
    if pattern == "**":
        return would_read(names, rest) or (not is_hidden(name) and would_read(below, patterns))
    return (name == pattern or _fits(name, pattern)) and would_read(below, rest)
