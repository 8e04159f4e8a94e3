"""The log in which a Spark stream lists the files that it has committed to its folder."""

import json
import re
from urllib.parse import unquote

from raymr.base.errors import InputError
from raymr.io.storage.place import Place

LOG = "_spark_metadata"
# A compact batch also holds the entries of all the batches before it.
BATCH = re.compile(r"(?P<number>\d+)(?P<compact>\.compact)?")


def committed_names(folder: Place) -> set[str]:
    """The folder may have moved, so these are base names. A UUID in each keeps them distinct."""
    names: set[str] = set()
    for batch in _batches(folder / LOG):
        try:
            version, *lines = batch.read_bytes().splitlines()
            if version != b"v1":
                raise ValueError("it does not start with v1")
            for entry in map(json.loads, lines):
                name = unquote(entry["path"].rpartition("/")[2])
                if entry["action"] == "add":
                    names.add(name)
                else:
                    names.discard(name)
        except (ValueError, KeyError, TypeError) as error:
            raise _unreadable_error(batch, str(error)) from None
    return names


def _batches(log: Place) -> list[Place]:
    """The files of the log, from the last compact batch on."""
    batches = [batch for name in log.children() if (batch := BATCH.fullmatch(name))]
    names = {int(batch["number"]): batch[0] for batch in batches}
    first = max((int(batch["number"]) for batch in batches if batch["compact"]), default=0)
    try:
        return [log / names[number] for number in range(first, max(names, default=-1) + 1)]
    except KeyError as number:
        raise _unreadable_error(log, f"batch {number} is missing") from None


def _unreadable_error(place: Place, cause: str) -> InputError:
    return InputError(
        f"Cannot read {place.name}, the log of a Spark stream: {cause}. Move {LOG} away to read "
        "all the files, those of failed attempts too."
    )
