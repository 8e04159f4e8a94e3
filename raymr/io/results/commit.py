"""The commit that changes a result folder in place. Its caller holds the folder's lock.

New parts move in under a journal, the manifest is replaced, and the parts that it no longer lists
are deleted. So raymr reads the old table until that one step, and the new one after it.
"""

import logging
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from itertools import starmap

from raymr.base.errors import RunError
from raymr.base.janitor import Janitor
from raymr.io.results.objects import THREADS, copy_object, replace_object, writes_in_place
from raymr.io.storage import journal, manifest
from raymr.io.storage.journal import Journal
from raymr.io.storage.locks import Confirm, locked
from raymr.io.storage.manifest import Manifest, Part
from raymr.io.storage.place import Place, folders_above
from raymr.io.storage.staging import sync, uninterrupted

log = logging.getLogger("raymr")

# For the janitor's shell, whose `read` fails only if this process was killed.
IF_KILLED = '[ $? = 0 ] || "$0" -m "$1" "$2"'


def commit_in_place(
    place: Place,
    staging: Place,
    added: Mapping[Part, str],
    result: Manifest,
    removed: Collection[str],
    confirm: Confirm,
) -> None:
    """`added` has each new part's file in `staging`."""
    names = {part.name for part in added}
    has_namesakes = not names.isdisjoint(removed)
    entry = Journal(frozenset([*names, *removed]), None if place.is_local else staging.base_name)
    sources = {part: staging / file for part, file in added.items()}
    # A request to an object store that has failed may yet arrive, so it must not be undone.
    is_pending = False

    def publish(listing: Manifest) -> None:
        nonlocal is_pending
        confirm()
        is_pending = not (place.is_local or writes_in_place(place))
        _publish(place, staging, listing)
        is_pending = False

    with uninterrupted(), _settled_if_killed(place):
        _sync_if_local(sources.values())
        try:
            entry.write(place)
            _sync_if_local([place / journal.NAME, place])
            if has_namesakes:  # while they give way, the manifest points at the staged parts
                publish(_with_staged(result, staging, added))
            move_in(place, sources, confirm)
            publish(result)
        except OSError:
            with suppress(OSError, RunError):
                now = Manifest.read(place) if is_pending else settle(place, confirm)
                if now == result and not has_namesakes:  # with those, the old one may be equal
                    return
            raise
        try:
            _clear_up(place, entry, result, confirm)
        except (OSError, RunError) as error:  # to fail now would have the user add the rows again
            log.warning(f"{place.name} is written, but its next write has to clear up: {error}")


def settle(place: Place, confirm: Confirm) -> Manifest | None:
    """Finish or undo a commit that broke off. Returns the manifest that holds now."""
    result = Manifest.read(place)
    entry = Journal.read(place)
    if entry is None:
        return result
    if result and entry.staging and any(part.staged for part in result.parts):
        staged = {part: place / part.staged for part in result.parts if part.staged}
        move_in(place, staged, confirm)
        result = replace(result, parts=[part._replace(staged=None) for part in result.parts])
        confirm()
        _publish(place, place / entry.staging, result)
    _clear_up(place, entry, result, confirm)
    if entry.staging:
        with suppress(OSError):
            place.filesystem.delete_dir((place / entry.staging).path)
    return result


def move_in(place: Place, sources: Mapping[Part, Place], confirm: Confirm) -> None:
    """Give each staged file its part's name."""

    def move(part: Part, source: Place) -> None:
        confirm()
        target = place / part.name
        if place.is_local:
            os.makedirs(target.parent.path, exist_ok=True)
            os.rename(source.path, target.path)
        else:
            copy_object(source, target, part.bytes)

    _for_each(place, move, sources.items())
    folders = {folder for part in sources for folder in folders_above(part.name)}
    _sync_if_local([place, *map(place.__truediv__, folders)])


def _with_staged(result: Manifest, staging: Place, added: Mapping[Part, str]) -> Manifest:
    parts = [part._replace(staged=f"{staging.base_name}/{added[part]}") for part in result.parts]
    return replace(result, parts=parts)


def _publish(place: Place, staging: Place, result: Manifest) -> None:
    if not place.is_local:
        replace_object(place / manifest.NAME, result.as_bytes(), staging / manifest.NAME)
        return
    result.write(staging)
    sync([staging / manifest.NAME])
    os.replace((staging / manifest.NAME).path, (place / manifest.NAME).path)
    sync([place])


def _clear_up(place: Place, entry: Journal, result: Manifest | None, confirm: Confirm) -> None:
    """Delete the claimed but unlisted parts, the folders so emptied, and the journal."""

    def delete(name: str) -> None:
        confirm()
        with suppress(FileNotFoundError):
            place.filesystem.delete_file((place / name).path)

    listed = {part.name for part in result.parts} if result else set()
    stale = entry.claimed - listed
    _for_each(place, delete, zip(stale))
    folders = {folder for name in stale for folder in folders_above(name)}
    in_use = {folder for name in listed for folder in folders_above(name)} if folders else set()
    _sync_if_local(place / name for name in folders & in_use)
    for name in sorted(folders - in_use, reverse=True):
        folder = place / name
        if folder.is_folder() and not folder.entries():
            place.filesystem.delete_dir(folder.path)
    if stale:
        _sync_if_local([place])
    delete(journal.NAME)


def _for_each(
    place: Place, action: Callable[..., None], arguments: Iterable[tuple[object, ...]]
) -> None:
    if place.is_local:
        list(starmap(action, arguments))
        return
    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(lambda given: action(*given), arguments))


def _sync_if_local(places: Iterable[Place]) -> None:
    sync(place for place in places if place.is_local)


def _settled_if_killed(place: Place) -> AbstractContextManager[object]:
    """Other tools read by pattern, and would see stale parts until raymr's next write."""
    if not place.is_local:
        return nullcontext()
    return Janitor(IF_KILLED, sys.executable, __name__, place.path)


if __name__ == "__main__":
    abandoned = Place.of(sys.argv[1])
    with locked(abandoned) as is_still_held:
        settle(abandoned, is_still_held)
