"""Paths and URIs as places on a `pyarrow.fs` file system."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pyarrow import fs

from raymr.engine.cluster import current_folder
from raymr.engine.errors import InputError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Place:
    filesystem: fs.FileSystem
    path: str
    name: str  # as the user wrote it

    @classmethod
    def of(cls, path: PathLike) -> "Place":
        name = os.fspath(path)
        uri = re.fullmatch(r"([a-z][a-z0-9]+://[^/]*)(.*)", name, re.DOTALL)
        if not uri:
            whole = os.path.join(current_folder(), os.path.expanduser(name))
            return cls(fs.LocalFileSystem(), os.path.normpath(whole), name)
        try:
            filesystem, root = _open_filesystem(uri[1])
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot open {name}: {error}") from None
        return cls(filesystem, (root.rstrip("/") + uri[2]).rstrip("/"), name)

    def __truediv__(self, child: str) -> "Place":
        name = child if self.name == "" else f"{self.name.rstrip('/')}/{child}"
        return Place(self.filesystem, f"{self.path.rstrip('/')}/{child}", name)

    @property
    def is_local(self) -> bool:
        return self.filesystem.type_name == "local"

    @property
    def is_in_job_folder(self) -> bool:
        """Inside the temporary copy that `ray job submit --working-dir` makes."""
        return self.is_local and "/runtime_resources/working_dir_files/" in self.path

    @property
    def base_name(self) -> str:
        return self.path.rpartition("/")[2]

    def sibling(self, name: str) -> "Place":
        return Place(self.filesystem, f"{self.path.rpartition('/')[0]}/{name}", self.name)

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info().type == fs.FileType.Directory

    def children(self) -> list[tuple["Place", fs.FileInfo]]:
        infos = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return [(self / i.base_name, i) for i in sorted(infos, key=lambda info: info.base_name)]

    def holds(self, other: "Place") -> bool:
        """Whether `other` is this place or lies inside it."""
        if self.is_local != other.is_local:
            return False
        resolve = os.path.realpath if self.is_local else str
        return (resolve(other.path) + "/").startswith(resolve(self.path).rstrip("/") + "/")

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_file(self.path) as file:
            return file.read()

    def write_bytes(self, data: bytes) -> None:
        with self.filesystem.open_output_stream(self.path, compression=None) as file:
            file.write(data)


def _open_filesystem(root: str) -> tuple[fs.FileSystem, str]:
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if root.startswith("s3://") and endpoint:
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        return fs.S3FileSystem(endpoint_override=endpoint, region=region), root.removeprefix(
            "s3://"
        )
    return fs.FileSystem.from_uri(root + "/")


def is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))


def expand(path: PathLike) -> list[Place]:
    """The place itself, or those that match it as a pattern."""
    place = Place.of(path)
    if place.exists():
        return [place]
    parts = place.name.split("/")
    first = next((n for n, part in enumerate(parts) if glob.has_magic(part)), None)
    if first is None:
        return []
    root = Place.of("/".join(parts[:first]) or ("/" if first else ""))
    found = list(_matches(root, [part for part in parts[first:] if part]))
    return list({match.path: match for match in found}.values())


def _matches(place: Place, patterns: list[str]) -> Iterator[Place]:
    if patterns in ([], ["**"]):
        yield place
        return
    pattern, *rest = patterns
    if pattern == "**":
        yield from _matches(place, rest)
        rest = patterns
    for child, info in place.children():
        wanted = is_hidden(pattern) or not is_hidden(info.base_name)
        fits = fnmatch.fnmatchcase(info.base_name, pattern)
        if wanted and fits and (not rest or info.type == fs.FileType.Directory):
            yield from _matches(child, rest)
