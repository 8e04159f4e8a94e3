"""The file that lists the lines that a run passed over."""

from collections.abc import Sequence

from raymr.base.errors import InputError
from raymr.engine.context import Tally
from raymr.io.results.target import Target, lasting_place
from raymr.io.storage.files import File
from raymr.io.storage.place import Place
from raymr.io.text import bad_lines

HEADER = b"file\tline\ttext\n"


class Rejects:
    """It replaces an earlier run's list, and no other file."""

    def __init__(self, path: str, inputs: Sequence[Place]) -> None:
        place = lasting_place(path)
        self._target = Target(place, is_file=True, overwrite=True, inputs=inputs)
        self.files: list[File] = []
        self._target.check()
        if place.exists():
            with place.filesystem.open_input_file(place.path) as file:
                if file.read(len(HEADER)) not in (HEADER, b""):
                    raise InputError(f"{place.name} is no list of bad lines. Name another file.")

    def save(self, tally: Tally) -> None:
        with self._target.new_file() as stream:
            stream.write(HEADER)
            stream.writelines(bad_lines.list_bad_lines(tally, self.files))
