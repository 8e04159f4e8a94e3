"""Folders named `name=value`, as Hive has them: each stands for a column of the files below it."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.io.storage.files import File
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.partitions import Partition, partition_of
from raymr.io.tables.schema import Types, advice
from raymr.io.tables.values import misfits, parse_as


def folder_values(file: File) -> dict[str, bytes | None]:
    return dict(partition_of("/".join(file.folders)))


def partition_table(result: Manifest, partitions: Sequence[Partition]) -> pa.Table:
    """A row for each of a result's partitions."""
    rows = list(map(dict, partitions))
    kinds = {name: result.types_by_name.get(name, pa.string()) for name in result.partition_by}
    return pa.table(
        {
            name: _parse_validated(kind, _as_text([row[name] for row in rows]))
            for name, kind in kinds.items()
        }
    )


def _as_text(values: list[bytes | None]) -> pa.Array:
    return pa.array(values, pa.large_binary()).view(pa.large_string())


def folder_columns(files: Sequence[File], asked: Types) -> dict[str, pa.Array]:
    """A row for each file. Values are integers if all plainly are, and else text."""
    rows = list(map(folder_values, files))
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        kind = asked.get(name) or _stored_type(files, name) or _plain_type(values)
        text = _as_text(values)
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
