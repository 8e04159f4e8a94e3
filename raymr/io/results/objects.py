"""The commit on an object store, which has no rename, and on HDFS."""

import json
import shutil
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from raymr.base.units import GB, MB
from raymr.io.storage import manifest
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.place import Place
from raymr.io.storage.staging import MARKER, STAGING, uninterrupted

# S3 copies no larger object by itself.
MAX_COPY_BYTES = 5 * GB
THREADS = 8
# In a staging folder: the parts that its commit writes or deletes, listed before it touches any.
CLAIMS = "claims.json"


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


def commit_objects(
    place: Place, staging: Place, files: Sequence[str], result: Manifest, replaced: set[str]
) -> None:
    """While the `replaced` parts give way, the manifest points at the staged ones."""
    names = {part.name for part in result.parts}
    with uninterrupted(), ThreadPoolExecutor(THREADS) as threads:
        (staging / CLAIMS).write_bytes(json.dumps(sorted(names | replaced)).encode())
        earlier = Manifest.read(place)
        if earlier:
            staged = [
                replace(part, staged=f"{staging.base_name}/{name}")
                for part, name in zip(result.parts, files, strict=True)
            ]
            _publish(replace(result, parts=staged), place, staging)
        sources = [staging / name for name in files]
        list(threads.map(partial(_copy, place), sources, result.parts))
        stale = [(place / name).path for name in replaced - names]
        list(threads.map(place.filesystem.delete_file, stale))
        _publish(result, place, staging)
    _delete_abandoned(place, staging, earlier)


def _delete_abandoned(place: Place, staging: Place, earlier: Manifest | None) -> None:
    """Delete the staging folders of the earlier commits that broke off."""
    paths = [part.path for part in earlier.parts] if earlier else list(place.children())
    for folder in {path.partition("/")[0] for path in paths} - {staging.base_name}:
        if folder.startswith(STAGING):
            with suppress(OSError):
                place.filesystem.delete_dir((place / folder).path)


def claimed_parts(staging: Place) -> list[str]:
    claims = staging / CLAIMS
    try:
        return json.loads(claims.read_bytes()) if claims.exists() else []
    except ValueError:  # the list was cut short, so its commit has touched no part
        return []


def commit_file(source: Place, target: Place) -> None:
    if not _writes_in_place(target):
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


def _publish(result: Manifest, place: Place, staging: Place) -> None:
    if _writes_in_place(place):
        result.write(staging)
        place.filesystem.move((staging / manifest.NAME).path, (place / manifest.NAME).path)
    else:
        result.write(place)


def _writes_in_place(place: Place) -> bool:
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


def _copy(place: Place, source: Place, part: Part) -> None:
    target = place / part.name
    if part.bytes > MAX_COPY_BYTES:
        _upload(source, target)
    else:
        target.filesystem.copy_file(source.path, target.path)


def _is_needed(staging: Place, place: Place) -> bool:
    """Whether the manifest points into it, or it alone shows that the parts are unfinished."""
    if result := Manifest.read(place):
        return any((part.staged or "").startswith(staging.base_name) for part in result.parts)
    return not place.children(recursive=True).keys().isdisjoint(claimed_parts(staging))
