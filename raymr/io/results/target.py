"""Where a result goes: the guards, the staging beside it, and the commit that makes it whole."""

import contextlib
import dataclasses
import glob
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from pyarrow import fs

from raymr.base.errors import InputError, RunError
from raymr.base.messages import Flag
from raymr.base.secrets import without_secrets
from raymr.io.results.commit import commit_in_place, settle
from raymr.io.results.objects import commit_file, delete_other_stagings, object_staging
from raymr.io.storage import delta, journal, manifest
from raymr.io.storage.locks import LEASES, Confirm, locked
from raymr.io.storage.manifest import PART_NAME, Manifest
from raymr.io.storage.patterns import as_meant, would_read
from raymr.io.storage.place import PathLike, Place, is_hidden
from raymr.io.storage.staging import (
    LITTER,
    REPLACED,
    STAGING,
    local_staging,
    recover,
    sync,
    uninterrupted,
)

OUR_NAMES = STAGING, LEASES, journal.NAME
MODES = Flag("mode", "append"), " or ", Flag("mode", "replace_partitions")


def lasting_place(path: PathLike) -> Place:
    """A place to write to, unless it would vanish with the job."""
    if not os.fspath(path):
        raise InputError("The output's name is empty.")
    place = Place.of(path)
    with writing(place):
        place = as_meant(place)
    if not place.is_local:
        return place
    place = dataclasses.replace(place, path=place.real_path)
    if place.is_in_job_folder:
        raise InputError(
            f"{place.name} is inside the job's temporary folder, which Ray deletes. "
            "Give an absolute path on lasting storage, or a URI such as s3://bucket/result."
        )
    return place


def refuse_inside(place: Place, inputs: Sequence[Place]) -> None:
    for folder in inputs:
        is_match = glob.has_magic(folder.name) and would_read(
            place.real_path.split("/"), folder.real_path.split("/")
        )
        way = folder.path_to(place)
        if is_match or (way and not any(map(is_hidden, way.split("/")))):
            raise InputError(
                f"{place.name} is inside the input {folder.name}, where the next run would read "
                "it. Choose another output."
            )


def refuse_partition(place: Place) -> None:
    """Only a commit to the whole table can change one of its partitions."""
    folder = place if "=" in place.base_name else place.parent
    if "=" not in folder.base_name:
        return
    while "=" in folder.base_name:
        folder = folder.parent
    if Manifest.read(folder) or delta.is_table(folder):
        raise InputError(
            f"{place.name} is inside the table {folder.name or '.'}. Write to that, with ",
            *MODES,
            ".",
        )


@contextlib.contextmanager
def writing(place: Place) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write {place.name}: {error.strerror or error}. "
            "Check the free space and the permissions there, or choose another output."
        ) from None


@dataclasses.dataclass(frozen=True)
class Target:
    place: Place
    is_file: bool
    overwrite: bool
    inputs: Sequence[Place] = ()

    def check(self) -> set[str]:
        """Raise unless the result may go here. Returns the earlier parts that it would replace."""
        place = self.place
        name = place.name
        with writing(place):
            recover(place)
            refuse_inside(place, self.inputs)
            refuse_partition(place)
            if not place.exists():
                return set()
            if any(map(place.holds, self.inputs)):
                remedy = () if self.is_file else (", or update it with ", *MODES)
                raise InputError(
                    f"{name} is, or holds, an input of this run. Choose another output",
                    *remedy,
                    ".",
                )
            if place.is_folder() == self.is_file:
                kind = "a folder" if self.is_file else "a file, but this name asks for a folder"
                raise InputError(f"{name} is {kind}. Choose another output.")
            earlier = None
            parts: set[str] = set()
            if not self.is_file:
                earlier = Manifest.read(place)
                parts = self._earlier_parts(earlier)
            if (self.is_file or earlier) and not self.overwrite:
                raise self.exists_error()
            return parts

    def refuse_lists(self, paths: Iterable[str | None]) -> None:
        """A list of what was passed over is written after the result, and would spoil it."""
        for path in filter(None, paths):
            if self.place.holds(lasting_place(path)):
                raise InputError(f"{path} cannot be, or be inside, the result. Put it beside that.")

    def exists_error(self) -> InputError:
        modes = () if self.is_file else (*MODES, " to keep its other rows, or ")
        return InputError(
            f"{self.place.name} exists. Pass ", *modes, Flag("overwrite", True), " to replace it."
        )

    def _earlier_parts(self, earlier: Manifest | None) -> set[str]:
        """A file is raymr's only if the manifest lists it, or a commit that broke off claims it."""
        if self.place.holds(Place.of(".")):
            raise InputError(f"{self.place.name} holds the current folder. Choose another output.")
        entries = self.place.entries()
        written = set(journal.claimed_parts(self.place))
        if earlier:
            written |= {manifest.NAME, *(part.name for part in earlier.parts)}
        is_ours = bool(earlier) or any(name.startswith(OUR_NAMES) for name, _ in entries)
        if is_ours:
            entries = self.place.entries(recursive=True)
        for name, info in entries:
            if info.type == fs.FileType.Directory:
                is_known = is_ours and bool(PART_NAME.fullmatch(f"{name}/part-00000"))
            else:
                is_known = name in written or info.base_name in LITTER
            if not is_known and not name.startswith(OUR_NAMES):
                raise InputError(
                    f"{self.place.name} holds {name}, which raymr did not write, so not even ",
                    Flag("overwrite", True),
                    " replaces it. Choose another output.",
                )
        return {name for name, _ in entries if name in written} - {manifest.NAME}

    @contextlib.contextmanager
    def staging(self) -> Iterator[Place]:
        """An empty folder for unfinished files, which goes by the result's name in messages."""
        with writing(self.place), contextlib.ExitStack() as stack:
            if self.place.is_local:
                folder = Place.of(stack.enter_context(local_staging(self.place)))
            elif self.is_file:
                temporary = Place.of(tempfile.gettempdir()) / "upload"
                folder = Place.of(stack.enter_context(local_staging(temporary)))
            else:
                folder = stack.enter_context(object_staging(self.place))
            yield dataclasses.replace(folder, name=self.place.name)

    @contextlib.contextmanager
    def new_file(self) -> Iterator[BinaryIO]:
        """A local file that becomes the target if the block ends well."""
        with self.staging() as staging:
            staged = staging / "file"
            with open(staged.path, "wb") as stream:
                yield stream
            self._commit_file(staged)

    def _commit_file(self, staged: Place) -> None:
        self.check()
        if not self.place.is_local:
            commit_file(staged, self.place)
        elif self.place.exists():  # a power cut must not cost both the old file and the new
            sync([staged])
            os.replace(staged.path, self.place.path)
            sync([self.place.parent])
        else:
            os.replace(staged.path, self.place.path)

    def commit_folder(self, staging: Place, files: Sequence[str], result: Manifest) -> None:
        """`files` in `staging` become the result's parts."""
        with locked(self.place) as confirm:
            is_first = settle(self.place, confirm) is None
            self.replace_folder(staging, files, result, confirm)
            if is_first and not self.place.is_local:  # killed runs have left those
                delete_other_stagings(self.place, staging)

    def replace_folder(
        self, staging: Place, files: Sequence[str], result: Manifest, confirm: Confirm
    ) -> None:
        replaced = self.check()
        if not self.place.is_local:
            added = dict(zip(result.parts, files, strict=True))
            commit_in_place(self.place, staging, added, result, replaced, confirm)
            return
        new = staging / "new"
        old = staging / REPLACED
        for name, part in zip(files, result.parts, strict=True):
            os.makedirs((new / part.name).parent.path, exist_ok=True)
            os.rename((staging / name).path, (new / part.name).path)
        result.write(new)
        if not self.place.exists():
            # The parts need no sync, since the manifest has their sizes and nothing is replaced.
            sync([new / manifest.NAME, new])
            os.rename(new.path, self.place.path)
            return
        contents = [new / name for name in new.children(recursive=True)]
        sync([*contents, new, staging, self.place.parent])
        with uninterrupted():
            os.rename(self.place.path, old.path)
            os.rename(new.path, self.place.path)  # if it fails, the staging puts the old one back
            sync([self.place.parent])  # before the old one is deleted with the staging


def save(place: Place, text: str) -> None:
    """Write a report whole, or not at all."""
    with Target(place, is_file=True, overwrite=True).new_file() as file:
        file.write(without_secrets(text).encode(errors="backslashreplace"))
