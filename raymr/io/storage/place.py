"""Paths and URIs as places on a `pyarrow.fs` file system."""

import datetime as dt
import os
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import pyarrow as pa
from pyarrow import fs

from raymr.base.errors import InputError
from raymr.engine.ray.cluster import current_folder
from raymr.io.storage import uris

PathLike = str | os.PathLike[str]
Entry = tuple[str, fs.FileInfo]

# Arrow's listing of one level on GCS leaves out the folders that have no marker object. So a store
# is listed to its full depth, unless it is known to show them.
SHOW_EVERY_FOLDER = ("local", "s3", "abfs", "hdfs")
# The key of an object may have these between its slashes, but no path can lead through them.
NO_NAMES = frozenset({"", ".", ".."})


@dataclass(frozen=True)
class Place:
    filesystem: fs.FileSystem
    path: str
    name: str  # as the user wrote it, but with no secret

    @classmethod
    def of(cls, path: PathLike) -> "Place":
        name = os.fspath(path)
        whole = _normalise(os.path.join(current_folder(), os.path.expanduser(name)))
        if whole != whole.encode(errors="replace").decode():
            raise InputError(f"The name {os.fsencode(whole)!r} is not UTF-8. Rename it.")
        if uris.is_uri(name):
            return cls(*uris.open_uri(name), uris.display_name(name))
        return cls(fs.LocalFileSystem(), whole, name)

    def __reduce__(self) -> tuple[Callable[..., "Place"], tuple[bytes, str, str]]:
        return _unpickle_place, (pickle.dumps(self.filesystem), self.path, self.name)

    def __truediv__(self, child: str) -> "Place":
        name = child if self.name == "" else f"{self.name.rstrip('/')}/{child}"
        return Place(self.filesystem, f"{self.path.rstrip('/')}/{child}", name)

    @cached_property
    def is_local(self) -> bool:
        return self.filesystem.type_name == "local"

    @property
    def is_in_job_folder(self) -> bool:
        """Inside the temporary copy that `ray job submit --working-dir` makes."""
        return self.is_local and "/runtime_resources/working_dir_files/" in self.path

    @cached_property
    def real_path(self) -> str:
        return os.path.realpath(self.path) if self.is_local else self.path

    @property
    def base_name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Place":
        name = os.path.dirname(self.name.rstrip("/"))
        return Place(self.filesystem, os.path.dirname(self.path), name)

    def info(self) -> fs.FileInfo:
        """In an object store, an empty object gives way to a folder of the same name."""
        info = self.filesystem.get_file_info(self.path)
        return self.as_folder() if info.size == 0 and self.is_also_folder() else info

    def as_folder(self) -> fs.FileInfo:
        return fs.FileInfo(self.path, fs.FileType.Directory)

    def is_also_folder(self) -> bool:
        """Whether this file's name is the prefix of other keys too."""
        try:
            return not self.is_local and bool(self._list(recursive=False))
        except OSError:  # HDFS refuses to list a file, and a bucket may allow reading only
            return False

    def opened(self) -> tuple[pa.NativeFile, fs.FileInfo]:
        """The open file, with its size and time. S3 tells those in the same request."""
        file = self.filesystem.open_input_file(self.path)
        if self.filesystem.type_name != "s3":
            return file, self.info()
        modified = dt.datetime.fromisoformat(file.metadata()["Last-Modified"].decode())
        return file, fs.FileInfo(self.path, fs.FileType.File, size=file.size(), mtime=modified)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info().type == fs.FileType.Directory

    def entries(self, recursive: bool = False) -> list[Entry]:
        """What the folder holds, by the paths from here, in order.

        A folder needs no marker. A name that is both an object and a folder comes twice, unless
        the object is empty. A key with `//` in it lies in a folder whose name is empty.
        """
        start = len(self.path.rstrip("/")) + 1
        try:
            listed = [(info.path[start:], info) for info in self._list(recursive)]
        except UnicodeDecodeError as error:
            raise InputError(f"The name {error.object!r} is not UTF-8. Rename it.") from None
        folders = {name for name, info in listed if info.type == fs.FileType.Directory}
        folders.update(folder for name, _ in listed for folder in folders_above(name))
        found = [(name, info) for name, info in listed if info.size or name not in folders]
        found += [(name, (self / name).as_folder()) for name in folders]
        wanted = (entry for entry in found if recursive or "/" not in entry[0])
        return sorted(wanted, key=itemgetter(0))

    def children(self, recursive: bool = False) -> dict[str, fs.FileInfo]:
        """The entries by name. A folder hides an object of the same name."""
        return {name: info for name, info in self.entries(recursive) if name not in NO_NAMES}

    def _list(self, recursive: bool) -> list[fs.FileInfo]:
        recursive = recursive or self.filesystem.type_name not in SHOW_EVERY_FOLDER
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        return self.filesystem.get_file_info(selector)

    def listed_child(self, name: str) -> "Place":
        """`self / name`, whose real path takes one look at the disk, and not one for each level."""
        child = self / name
        if self.is_local and not os.path.islink(child.path):
            vars(child)["real_path"] = f"{self.real_path.rstrip('/')}/{name}"
        return child

    def path_to(self, other: "Place") -> str | None:
        """The way down to `other`, which is empty for this place and None for one outside it."""
        outer = self.real_path.rstrip("/") + "/"
        inner = other.real_path + "/"
        is_inside = self.is_local == other.is_local and inner.startswith(outer)
        return inner[len(outer) : -1] if is_inside else None

    def holds(self, other: "Place") -> bool:
        return self.path_to(other) is not None

    def read_bytes(self) -> bytes:
        with self.filesystem.open_input_file(self.path) as file:
            return file.read()

    def new_stream(self) -> pa.NativeFile:
        return self.filesystem.open_output_stream(self.path, compression=None)

    def write_bytes(self, data: bytes) -> None:
        with self.new_stream() as file:
            file.write(data)


def folders_above(name: str) -> Iterator[str]:
    while "/" in name:
        name = name.rpartition("/")[0]
        yield name


def _normalise(path: str) -> str:
    """After a link, `..` leads to the parent of the link's target."""
    above, up, rest = f"{path}/".rpartition("/../")
    return os.path.normpath(f"{os.path.realpath(above + up).rstrip('/')}/{rest}" if up else path)


def _unpickle_place(filesystem: bytes, path: str, name: str) -> Place:
    return Place(uris.load_filesystem(filesystem), path, name)


def is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))
