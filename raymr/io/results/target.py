"""Where a result goes: the guards, the staging beside it, and the commit that makes it whole."""

import contextlib
import dataclasses
import glob
import os
import tempfile
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from pyarrow import fs

from raymr.engine.errors import InputError, RunError
from raymr.engine.secrets import without_secrets
from raymr.io.results.objects import commit_objects, object_staging, upload
from raymr.io.storage import manifest
from raymr.io.storage.listing import would_read
from raymr.io.storage.manifest import PART_NAME, Manifest
from raymr.io.storage.place import PathLike, Place, is_hidden
from raymr.io.storage.staging import (
    LITTER,
    REPLACED,
    STAGING,
    local_staging,
    recover,
    uninterrupted,
)


def lasting_place(path: PathLike) -> Place:
    """A place to write to, unless it would vanish with the job."""
    if not os.fspath(path):
        raise InputError("The output's name is empty.")
    place = Place.of(path)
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

    def check(self) -> None:
        place, name = self.place, self.place.name
        with writing(place):
            recover(place)
            refuse_inside(place, self.inputs)
            if not place.exists():
                return
            if any(map(place.holds, self.inputs)):
                raise InputError(
                    f"{name} is, or holds, an input of this run. Choose another output."
                )
            if place.is_folder() == self.is_file:
                kind = "a folder" if self.is_file else "a file, but this name asks for a folder"
                raise InputError(f"{name} is {kind}. Choose another output.")
            if (self.is_file or self._holds_a_result()) and not self.overwrite:
                raise InputError(f"{name} exists. Pass --overwrite to replace it.")

    def _holds_a_result(self) -> bool:
        """Parts with no manifest are raymr's if they lie beside a broken commit's staging."""
        if self.place.holds(Place.of(".")):
            raise InputError(f"{self.place.name} holds the current folder. Choose another output.")
        earlier, children = Manifest.read(self.place), self.place.children()
        is_ours = earlier or any(name.startswith(STAGING) for name in children)
        for name, info in (self.place.children(recursive=True) if is_ours else children).items():
            is_folder = info.type == fs.FileType.Directory
            is_part = PART_NAME.fullmatch(f"{name}/part-00000" if is_folder else name)
            is_manifest = earlier and name == manifest.NAME
            is_own = is_manifest or (is_ours and (is_part or name.startswith(STAGING)))
            if not is_own and info.base_name not in LITTER:
                raise InputError(
                    f"{self.place.name} holds {name}, which raymr did not write, so not even "
                    "--overwrite replaces it. Choose another output."
                )
        return earlier is not None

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
            with open((staged := staging / "file").path, "wb") as stream:
                yield stream
            self._commit_file(staged)

    def _commit_file(self, staged: Place) -> None:
        self.check()
        if self.place.is_local:
            os.replace(staged.path, self.place.path)
        else:
            upload(staged, self.place)

    def commit_folder(self, staging: Place, files: Sequence[str], result: Manifest) -> None:
        """`files` in `staging` become the result's parts."""
        self.check()
        if not self.place.is_local:
            commit_objects(self.place, staging, files, result)
            return
        new, old = staging / "new", staging / REPLACED
        for name, part in zip(files, result.parts, strict=True):
            os.makedirs((new / part.name).parent.path, exist_ok=True)
            os.rename((staging / name).path, (new / part.name).path)
        result.write(new)
        with uninterrupted():
            if self.place.exists():
                os.rename(self.place.path, old.path)
            os.rename(new.path, self.place.path)  # if it fails, the staging puts the old one back


def save(place: Place, text: str) -> None:
    """Write a report whole, or not at all."""
    with Target(place, is_file=True, overwrite=True).new_file() as file:
        file.write(without_secrets(text).encode(errors="backslashreplace"))
