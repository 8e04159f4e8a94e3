"""Staging, copying and replacing on an object store, which has no rename, and on HDFS."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from raymr.base.units import GB, MB
from raymr.io.storage.journal import Journal
from raymr.io.storage.place import Place
from raymr.io.storage.staging import MARKER, STAGING, uninterrupted

# S3 copies no larger object by itself.
MAX_COPY_BYTES = 5 * GB
THREADS = 8


@contextmanager
def object_staging(place: Place) -> Iterator[Place]:
    """A hidden folder inside the result. It stays only where a commit broke off."""
    folder = place / f"{STAGING}{uuid.uuid4().hex}"
    (folder / MARKER).write_bytes(b"")
    try:
        yield folder
    finally:
        with suppress(OSError):
            journal = Journal.read(place)
            if not journal or journal.staging != folder.base_name:
                folder.filesystem.delete_dir(folder.path)


def delete_other_stagings(place: Place, staging: Place) -> None:
    for name in place.children().keys() - {staging.base_name}:
        if name.startswith(STAGING):
            with suppress(OSError):
                place.filesystem.delete_dir((place / name).path)


def commit_file(source: Place, target: Place) -> None:
    if not writes_in_place(target):
        _upload(source, target)
        return
    draft = target.parent / f".{uuid.uuid4().hex}{STAGING}file"
    try:
        _upload(source, draft)
        with uninterrupted():
            target.filesystem.move(draft.path, target.path)
    except BaseException:
        with suppress(OSError):
            draft.filesystem.delete_file(draft.path)
        raise


def replace_object(target: Place, data: bytes, draft: Place) -> None:
    if writes_in_place(target):
        draft.write_bytes(data)
        target.filesystem.move(draft.path, target.path)
    else:
        target.write_bytes(data)


def writes_in_place(place: Place) -> bool:
    """An object appears whole or not at all, but HDFS empties a file and then fills it."""
    return place.filesystem.type_name == "hdfs"


def _upload(source: Place, target: Place) -> None:
    """Arrow completes an upload that is interrupted, but not one of which a request has failed."""
    with (
        uninterrupted(),
        source.filesystem.open_input_file(source.path) as file,
        target.new_stream() as sink,
    ):
        shutil.copyfileobj(file, sink, 16 * MB)


def copy_object(source: Place, target: Place, size: int) -> None:
    if size > MAX_COPY_BYTES:
        _upload(source, target)
    else:
        target.filesystem.copy_file(source.path, target.path)
