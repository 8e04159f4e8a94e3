"""The files of a result folder, checked against its manifest."""

from collections.abc import Iterator

from raymr.base.errors import InputError
from raymr.io.storage.files import File, modified_time
from raymr.io.storage.journal import claimed_parts
from raymr.io.storage.manifest import PART_NAME, Manifest
from raymr.io.storage.patterns import Children
from raymr.io.storage.place import Place, is_hidden
from raymr.io.storage.staging import LITTER


def files_of_result(folder: Place, result: Manifest, folders: tuple[str, ...]) -> list[File]:
    """A commit may come between the manifest and the listing, so a fault has to show twice."""
    earlier_fault = None
    while True:
        try:
            return list(_listed_files(folder, result, folders))
        except (InputError, OSError) as error:
            latest = Manifest.read(folder)
            if not latest or (latest == result and str(error) == earlier_fault):
                raise
            result, earlier_fault = latest, str(error)


def _listed_files(folder: Place, result: Manifest, folders: tuple[str, ...]) -> Iterator[File]:
    found = {name: info for name, info in folder.entries(recursive=True) if info.is_file}
    _refuse_unlisted(folder, result, found)
    for part in result.parts:
        place = folder / part.path
        info = found.get(part.path)
        if info is None or info.size != part.bytes:
            raise changed_error(place)
        yield File(
            place,
            info.size,
            modified_time(info, place),
            manifest=result.for_part(part),
            header_bytes=part.header_bytes,
            columns=part.columns,
            known_as=part.name,
            folders=(*folders, *part.name.split("/")[:-1]),
        )


def _refuse_unlisted(folder: Place, result: Manifest, files: Children) -> None:
    """During a commit, the parts that come and go are there too."""
    unlisted = files.keys() - {part.name for part in result.parts}
    visible = {name for name in unlisted if not any(map(is_hidden, name.split("/")))}
    strangers = {name for name in visible if files[name].base_name not in LITTER}
    if any(part.staged for part in result.parts):
        strangers = {name for name in strangers if not PART_NAME.fullmatch(name)}
    if strangers and (strangers := strangers - claimed_parts(folder)):
        raise mixed_error(folder, "its parts", (folder / min(strangers)).name)


def changed_error(part: Place) -> InputError:
    return InputError(
        f"{part.name} is missing or changed since raymr wrote it. "
        "Write the result again, or delete its _SUCCESS to read the files as they are."
    )


def mixed_error(place: Place, result: str, other: str) -> InputError:
    return InputError(
        f"{place.name} mixes a result of raymr's ({result}) with other files, such as {other}. "
        "Move one of them away, or name the inputs one by one."
    )
