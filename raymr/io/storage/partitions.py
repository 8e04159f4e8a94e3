"""The names of Hive's folders, `name=value`, and the values that they stand for."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote_to_bytes

from raymr.base.errors import InputError

Partition = tuple[tuple[str, bytes | None], ...]

NULL = "__HIVE_DEFAULT_PARTITION__"
MAX_NAME_BYTES = 255
# Spark decodes each escape as one character, so only ASCII, and bytes that are no UTF-8, get one.
ESCAPABLE = re.compile("[\x00-\x7f\udc80-\udcff]+")


def folder_name(name: str, value: bytes | None) -> str:
    """Whatever the value holds, this is one name, and neither `.` nor `..`."""
    text = NULL if value is None else _percent_escape(value).replace(NULL, f"%5F{NULL[1:]}")
    folder = f"{_percent_escape(name.encode())}={text}"
    if len(folder.encode()) > MAX_NAME_BYTES:
        raise InputError(
            f"The value {value!r:.60} of {name!r} is too long for a folder's name. "
            "Partition by a shorter one, such as a prefix or a hash."
        )
    return folder


def _percent_escape(value: bytes) -> str:
    text = value.decode(errors="surrogateescape")
    return ESCAPABLE.sub(lambda run: quote(run[0], safe="", errors="surrogateescape"), text)


@lru_cache(4096)
def partition_of(path: str) -> Partition:
    """What a path of folders stands for, however it is escaped."""
    values = []
    for folder in path.split("/"):
        escaped_name, equals, text = folder.partition("=")
        if escaped_name and equals:
            name = unquote_to_bytes(escaped_name).decode(errors="replace")
            values.append((name, None if text == NULL else unquote_to_bytes(text)))
    return tuple(values)
