"""The commit on an object store, which has no rename."""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from raymr.engine.settings import GB, MB
from raymr.io.storage.manifest import PART_NAME, Manifest, Part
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
            if not _is_needed(folder, place):
                folder.filesystem.delete_dir(folder.path)


def commit_objects(place: Place, staging: Place, files: Sequence[str], result: Manifest) -> None:
    """While an earlier result's parts are replaced, the manifest points at the staged ones."""
    with uninterrupted(), ThreadPoolExecutor(THREADS) as threads:
        if earlier := Manifest.read(place):
            paths = [f"{staging.base_name}/{name}" for name in files]
            staged = [replace(p, staged=path) for p, path in zip(result.parts, paths, strict=True)]
            replace(result, parts=staged).write(place)
        sources = [staging / name for name in files]
        list(threads.map(partial(_copy, place), sources, result.parts))
        found = place.children(recursive=True)
        stale = set(filter(PART_NAME.fullmatch, found)) - {part.name for part in result.parts}
        list(threads.map(place.filesystem.delete_file, [(place / name).path for name in stale]))
        result.write(place)
    left = [part.staged or part.name for part in earlier.parts] if earlier else found
    for folder in {name.partition("/")[0] for name in left} - {staging.base_name}:
        if folder.startswith(STAGING):
            with suppress(OSError):
                place.filesystem.delete_dir((place / folder).path)


def upload(source: Place, target: Place) -> None:
    """Arrow completes an upload that is interrupted, but not one of which a request has failed."""
    with (
        uninterrupted(),
        source.filesystem.open_input_file(source.path) as file,
        target.new_stream() as sink,
    ):
        shutil.copyfileobj(file, sink, 16 * MB)


def _copy(place: Place, source: Place, part: Part) -> None:
    target = place / part.name
    if part.bytes > MAX_COPY_BYTES:
        upload(source, target)
    else:
        target.filesystem.copy_file(source.path, target.path)


def _is_needed(staging: Place, place: Place) -> bool:
    """Whether the manifest points into it, or it marks parts with none as unfinished."""
    if result := Manifest.read(place):
        return any((part.staged or "").startswith(staging.base_name) for part in result.parts)
    return any(map(PART_NAME.fullmatch, place.children(recursive=True)))
