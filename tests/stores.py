"""Stand-ins for HDFS and GCS on the local disk, with the habits that Arrow's source gives them."""

import os
import posixpath
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

from pyarrow import fs

DISK = fs.LocalFileSystem()


class Hdfs(fs.FileSystemHandler):
    """It has real folders, makes a file's parents, writes in place, and refuses to list a file."""

    def get_type_name(self):
        return "hdfs"

    def normalize_path(self, path):
        return path

    def get_file_info(self, paths):
        return DISK.get_file_info(paths)

    def get_file_info_selector(self, selector):
        if os.path.isfile(selector.base_dir):
            raise OSError(f"expected a directory, but '{selector.base_dir}' is a file")
        folder = posixpath.normpath(selector.base_dir)
        selector = fs.FileSelector(folder, selector.allow_not_found, selector.recursive)
        return DISK.get_file_info(selector)

    def open_input_file(self, path):
        return DISK.open_input_file(path)

    def open_output_stream(self, path, metadata):
        DISK.create_dir(posixpath.dirname(path))
        return DISK.open_output_stream(path, compression=None)

    def copy_file(self, source, target):
        DISK.create_dir(posixpath.dirname(target))
        DISK.copy_file(source, target)

    def move(self, source, target):
        DISK.move(source, target)

    def delete_file(self, path):
        DISK.delete_file(path)

    def delete_dir(self, path):
        DISK.delete_dir(path)

    def _unused(self, *_):
        raise NotImplementedError

    create_dir = delete_dir_contents = delete_root_dir_contents = _unused
    open_append_stream = open_input_stream = _unused


class Gcs(Hdfs):
    """A folder is only the prefix of some objects, and no listing shows one."""

    def get_type_name(self):
        return "gcs"

    def get_file_info(self, paths):
        return [
            info if info.is_file or self._objects(info.path, True) else _missing(info)
            for info in DISK.get_file_info(paths)
        ]

    def get_file_info_selector(self, selector):
        return self._objects(selector.base_dir, selector.recursive)

    def _objects(self, prefix, recursive):
        if not os.path.isdir(prefix):
            return []
        infos = DISK.get_file_info(fs.FileSelector(prefix, recursive=recursive))
        return [info for info in infos if info.is_file]


def _missing(info):
    return fs.FileInfo(info.path, fs.FileType.NotFound)


class Store(fs.PyFileSystem):
    @property
    def type_name(self):
        return self.handler.get_type_name()

    def __reduce__(self):
        return Store, (self.handler,)


def serve_stores(monkeypatch):
    """`hdfs://host/path` and `gs://bucket/path` then both lead to the local `/path`."""

    def from_uri(uri):
        parts = urlsplit(uri)
        return Store({"hdfs": Hdfs, "gs": Gcs}[parts.scheme]()), unquote(parts.path)

    arrow = SimpleNamespace(FileSystem=SimpleNamespace(from_uri=from_uri))
    monkeypatch.setattr("raymr.io.storage.uris.fs", arrow)
