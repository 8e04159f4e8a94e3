"""The files and folders that a path names, with wildcards or with escapes."""

import fnmatch
import glob
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from pyarrow import fs

from raymr.base.errors import InputError
from raymr.io.storage import uris
from raymr.io.storage.place import NO_NAMES, Place, is_hidden

Children = Mapping[str, fs.FileInfo]
Inspect = Callable[[Place, Children], None]
PassOver = Callable[[Place], None]

# Names that mark a folder, and hold no data.
MARKER = re.compile(
    r"_(SUCCESS|FAILURE|CHECKPOINT|temporary|logs|(common_|spark_)?metadata|(started|committed)_.*)"
    r"|\.(DS_Store|gitkeep|gitignore|keep|_.*|.*\.crc|raymr-.*)|_.*\$folder\$"
)


class Match(NamedTuple):
    place: Place
    info: fs.FileInfo
    names: tuple[str, ...] = ()  # those that lead to the place, from the first wildcard on


def as_meant(place: Place) -> Place:
    """A URI is decoded, but a partition folder has escapes in its very name, as `hour=10%3A00`."""
    listed = replace(place, path=uris.with_escapes_kept(place.name, place.path))
    if listed.path == place.path or not matches_of(listed):
        return place
    if matches_of(place):
        raise InputError(
            f"{place.name} could mean {listed.path} or, decoded, {place.path}, and both exist. "
            "Write = as %3D, and a name's own % as %25."
        )
    return listed


def matches_of(
    place: Place,
    inspect: Inspect = lambda _folder, _children: None,
    pass_over: PassOver = lambda _: None,
) -> list[Match]:
    """`inspect` is called with each folder in which a wildcard finds something."""
    info = place.info()
    if info.is_file and place.is_also_folder():
        folder = Match(place, place.as_folder())
        return [folder] if place.name.endswith("/") else [Match(place, info), folder]
    if info.type != fs.FileType.NotFound:
        return [Match(place, info)]
    patterns: list[str] = []
    while glob.has_magic(place.name):
        patterns.insert(0, place.base_name)
        place = place.parent
    if patterns and (place.is_folder() or place.is_also_folder()):
        return _search(place, patterns, (), set(), inspect, pass_over)
    return []


def _search(
    folder: Place,
    patterns: list[str],
    folders: tuple[str, ...],
    visited: set[tuple[str, int]],
    inspect: Inspect,
    pass_over: PassOver,
) -> list[Match]:
    visit = folder.real_path, len(patterns)
    if visit in visited:  # links may run in a circle
        return []
    visited.add(visit)
    if patterns == ["**"]:
        return [Match(folder, folder.as_folder(), folders)]
    entries = folder.entries()
    children = dict(entries)
    refuse_unopenable(folder, children, patterns)
    pattern, *rest = patterns
    found: list[Match] = []
    if pattern == "**":  # it stands for no folder at all, or for one and then for itself again
        found = _search(folder, rest, folders, visited, inspect, pass_over)
        rest = patterns
    for name, info in entries:
        is_folder = info.type == fs.FileType.Directory
        if name in NO_NAMES or not fnmatch.fnmatchcase(name, pattern) or (rest and not is_folder):
            continue
        if not _fits(name, pattern):
            pass_over(folder / name)
        elif not rest:
            found.append(Match(folder.listed_child(name), info, (*folders, name)))
        else:
            found += _search(folder / name, rest, (*folders, name), visited, inspect, pass_over)
    if found:
        inspect(folder, children)
    return found


def _fits(name: str, pattern: str) -> bool:
    """Wildcards pass over hidden names, except that `*.py` also asks for `__init__.py`."""
    has_ending = bool(re.search(r"\.\w+$", pattern))
    is_asked_for = is_hidden(pattern) or (
        has_ending and name.startswith("_") and not MARKER.fullmatch(name)
    )
    return fnmatch.fnmatchcase(name, pattern) and (is_asked_for or not is_hidden(name))


def would_read(names: list[str], patterns: list[str]) -> bool:
    """Whether a path, which need not exist, is a match of a pattern or lies in one."""
    if not names or not patterns:
        return not any(map(is_hidden, names)) and patterns in ([], ["**"])
    name, *below = names
    pattern, *rest = patterns
    if pattern == "**":
        return would_read(names, rest) or (not is_hidden(name) and would_read(below, patterns))
    return (name == pattern or _fits(name, pattern)) and would_read(below, rest)


def refuse_unopenable(folder: Place, children: Children, patterns: list[str]) -> None:
    """An object such as `logs//a` is an error wherever `logs/a` would be read."""
    if NO_NAMES.isdisjoint(children):
        return
    for path, info in folder.entries(recursive=True):
        names = path.split("/")
        proper = [name for name in names if name not in NO_NAMES]
        is_wanted = would_read(proper, patterns) or would_read(names, patterns)
        if info.size and names != proper and is_wanted:
            raise uris.unopenable_error((folder / path).name)
