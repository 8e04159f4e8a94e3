"""The files that list what a run passed over: bad lines, or failed calls."""

import os
from collections.abc import Callable, Iterable, Sequence

from raymr.base.errors import InputError
from raymr.engine.context import Tally
from raymr.io.results.target import Target, lasting_place
from raymr.io.storage.compression import DECOMPRESSORS
from raymr.io.storage.place import Place


class Rejects:
    """It replaces an earlier run's list, which it knows by its `start`, and no other file."""

    def __init__(
        self,
        path: str,
        what: str,
        start: bytes,
        lines: Callable[[Tally], Iterable[bytes]],
        inputs: Sequence[Place],
    ) -> None:
        place = lasting_place(path)
        if os.path.splitext(place.path)[1].lower() in DECOMPRESSORS:
            raise InputError(f"A list of {what} is not compressed. Give {place.name} another name.")
        self._target = Target(place, is_file=True, overwrite=True, inputs=inputs)
        self._lines = lines
        self._target.check()
        if place.exists():
            with place.filesystem.open_input_file(place.path) as file:
                if file.read(len(start)) not in (start, b""):
                    raise InputError(f"{place.name} is no list of {what}. Name another file.")

    def save(self, tally: Tally) -> None:
        with self._target.new_file() as stream:
            stream.writelines(self._lines(tally))
