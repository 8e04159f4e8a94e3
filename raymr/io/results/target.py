"""Where a result goes: the guards, the staging beside it, and the commit that makes it whole."""

import contextlib
import dataclasses
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from raymr.engine.errors import InputError, RunError
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.place import PathLike, Place
from raymr.io.storage.staging import MARKER, STAGING, local_staging, uninterrupted

# File browsers drop these into any folder that they show.
LITTER = {".DS_Store", "Thumbs.db"}
OWN_NAME = re.compile(r"_SUCCESS|part-\d{5,}(\.csv|\.parquet)?")


def lasting_place(path: PathLike) -> Place:
    """A place to write to, unless it would vanish with the job."""
    if not os.fspath(path):
        raise InputError("The output's name is empty.")
    place = Place.of(path)
    if not place.is_local:
        return place
    place = dataclasses.replace(place, path=os.path.realpath(place.path))
    if place.is_in_job_folder:
        raise InputError(
            f"{place.name} is inside the job's temporary folder, which Ray deletes. "
            "Give an absolute path on lasting storage, or a URI such as s3://bucket/result."
        )
    return place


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
        if self.place.holds(Place.of(".")):
            raise InputError(f"{self.place.name} holds the current folder. Choose another output.")
        names = {info.base_name for _, info in self.place.children()} - LITTER
        names = {name for name in names if not name.startswith(STAGING)}
        earlier = Manifest.read(self.place)
        # After a commit that broke off, parts of two results may be here.
        own = {name for name in names if earlier and OWN_NAME.fullmatch(name)}
        if foreign := sorted(names - own):
            raise InputError(
                f"{self.place.name} holds {foreign[0]}, which raymr did not write, so not even "
                "--overwrite replaces it. Choose another output."
            )
        return earlier is not None

    @contextlib.contextmanager
    def staging(self) -> Iterator[Place]:
        """An empty folder for unfinished files, which is gone afterwards whatever happens."""
        with writing(self.place):
            if self.place.is_local or self.is_file:
                parent, name = os.path.split(self.place.path)
                parent = parent if self.place.is_local else tempfile.gettempdir()
                with local_staging(os.path.join(parent, f".{name[:100]}{STAGING}")) as path:
                    yield dataclasses.replace(Place.of(path), name=self.place.name)
                return
            folder = self.place / f"{STAGING}{uuid.uuid4().hex}"
            (folder / MARKER).write_bytes(b"")
            try:
                yield dataclasses.replace(folder, name=self.place.name)
            finally:
                if not self._lists(folder):
                    _delete_objects(folder)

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
            return
        # An upload that stops early still completes, so it goes to another name first.
        upload = self.place.sibling(f"{STAGING}{uuid.uuid4().hex}")
        try:
            with (
                open(staged.path, "rb") as file,
                upload.filesystem.open_output_stream(upload.path) as sink,
            ):
                shutil.copyfileobj(file, sink)
            self.place.filesystem.copy_file(upload.path, self.place.path)
        finally:
            _delete_files([upload])

    def commit_folder(self, staging: Place, files: Sequence[str], result: Manifest) -> None:
        """`files` in `staging` become the result's parts."""
        self.check()
        if not self.place.is_local:
            self._commit_objects(staging, files, result)
            return
        new, old = staging / "new", staging / "old"
        os.mkdir(new.path)
        for name, part in zip(files, result.parts, strict=True):
            os.rename((staging / name).path, (new / part.name).path)
        result.write(new)
        with uninterrupted():
            if self.place.exists():
                os.rename(self.place.path, old.path)
            try:
                os.rename(new.path, self.place.path)
            except OSError:
                if old.exists():
                    os.rename(old.path, self.place.path)
                raise

    def _commit_objects(self, staging: Place, files: Sequence[str], result: Manifest) -> None:
        """There is no rename. While parts are replaced, the manifest points at the staged ones."""
        with uninterrupted():
            if earlier := Manifest.read(self.place):
                staged = [
                    dataclasses.replace(part, name=f"{staging.base_name}/{name}")
                    for name, part in zip(files, result.parts, strict=True)
                ]
                dataclasses.replace(result, parts=staged).write(self.place)
            for name, part in zip(files, result.parts, strict=True):
                self.place.filesystem.copy_file(
                    (staging / name).path, (self.place / part.name).path
                )
            wanted = {part.name for part in result.parts}
            _delete_files(
                child
                for child, info in self.place.children()
                if info.base_name.startswith("part-") and info.base_name not in wanted
            )
            result.write(self.place)
        for name in (
            {part.name.rpartition("/")[0] for part in earlier.parts} - {""} if earlier else ()
        ):
            _delete_objects(self.place / name)

    def _lists(self, staging: Place) -> bool:
        result = Manifest.read(self.place)
        return bool(result and any(p.name.startswith(staging.base_name) for p in result.parts))


def save(place: Place, text: str) -> None:
    """Write a small file whole, or not at all."""
    with Target(place, is_file=True, overwrite=True).new_file() as file:
        file.write(text.encode(errors="backslashreplace"))


def _delete_objects(folder: Place) -> None:
    with contextlib.suppress(OSError):
        folder.filesystem.delete_dir(folder.path)


def _delete_files(places: Iterable[Place]) -> None:
    for place in places:
        with contextlib.suppress(FileNotFoundError):
            place.filesystem.delete_file(place.path)
