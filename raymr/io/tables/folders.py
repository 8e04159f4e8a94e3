"""Folders named `name=value`, as Hive has them: each stands for a column of the files below it."""

import re
from collections.abc import Sequence
from functools import partial
from urllib.parse import quote, unquote_to_bytes

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.io.storage.files import File
from raymr.io.tables.schema import Types, advice
from raymr.io.tables.values import misfits, parse_as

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


def folder_values(file: File) -> dict[str, bytes | None]:
    values = {}
    for folder in file.folders:
        escaped_name, equals, text = folder.partition("=")
        if escaped_name and equals:
            name = unquote_to_bytes(escaped_name).decode(errors="replace")
            values[name] = None if text == NULL else unquote_to_bytes(text)
    return values


def folder_columns(files: Sequence[File], asked: Types) -> dict[str, pa.Array]:
    """A row for each file. Values are integers if all plainly are, and else text."""
    rows = list(map(folder_values, files))
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        kind = asked.get(name) or _stored_type(files, name) or _plain_type(values)
        text = pa.array(values, pa.large_binary()).view(pa.large_string())
        try:
            columns[name] = _parse_validated(kind, text)
        except MISFIT:
            file = files[next(misfits(partial(_parse_validated, kind), text))]
            raise InputError(
                f"{file.name}: its folder's {name!r} is no {kind}. {advice(name)}"
            ) from None
    return columns


def _parse_validated(kind: pa.DataType, text: pa.Array) -> pa.Array:
    column = parse_as(text, kind)
    column.validate(full=True)
    return column


def _stored_type(files: Sequence[File], name: str) -> pa.DataType | None:
    """The column's type, if every file is part of a result that states the same one."""
    kinds = set()
    for result in {id(file.manifest): file.manifest for file in files}.values():
        if not (result and result.schema and name in result.partition_by):
            return None
        kinds.add(result.schema.field(name).type)
    return kinds.pop() if len(kinds) == 1 else None


def _plain_type(values: list[bytes | None]) -> pa.DataType:
    texts = Texts.from_bytes({value for value in values if value is not None})
    return pa.int64() if len(texts) and parse_integers(texts)[1].all() else pa.string()
