"""The manifest of a table that gains some parts and loses others."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from raymr.base.errors import InputError, RunError
from raymr.base.messages import Flag
from raymr.columns.types import common_type
from raymr.io.results.fitting import fitted_type
from raymr.io.storage import delta
from raymr.io.storage.manifest import Manifest, Part


def require_same_layout(name: str, table: Manifest, format: str, keys: Sequence[str]) -> None:
    if table.shape:
        raise InputError(f"{name} holds a matrix, which is written whole, with no ", Flag("mode"))
    if format != table.format:
        raise InputError(
            f"{name} holds {table.format}, not {format}. Without ",
            Flag("format"),
            ", that is kept.",
        )
    is_settled = table.partition_by or table.rows or table.format == delta.FORMAT
    if is_settled and list(keys) != table.partition_by:
        way = f"partitioned by {', '.join(table.partition_by)}" if table.partition_by else "flat"
        raise InputError(
            f"{name} is {way}, so new rows cannot be partitioned by {', '.join(keys) or 'none'}. "
            "Leave out ",
            Flag("partition_by"),
            ", or write a new table.",
        )


def renumbered(parts: Sequence[Part], table: Manifest) -> list[Part]:
    """With numbers that no part of the table has ever had."""
    return [part.numbered(number) for number, part in enumerate(parts, table.next_number)]


def merged(name: str, table: Manifest, kept: Sequence[Part], new: Manifest) -> Manifest:
    """Text is read by position, so a part states how it differs from the table as it is now."""
    columns = list(dict.fromkeys([*table.columns, *new.columns])) if table.columns else []
    whole = replace(
        table,
        columns=columns,
        partition_by=new.partition_by,
        parts_written=table.next_number + len(new.parts),
        types=None,
        arrow_schema=None,
    ).with_schema(_merged_schema(name, table, new, columns))
    parts = [_as_part_of(whole, table, part) for part in kept]
    parts += [_as_part_of(whole, new, part) for part in new.parts]
    return replace(whole, parts=parts)


def _merged_schema(
    name: str, table: Manifest, new: Manifest, columns: list[str]
) -> pa.Schema | None:
    if table.columns and not new.columns:
        raise InputError(f"{name} has named columns, but the new rows have none.")
    if not (table.schema and new.schema):
        return None
    given = new.types_by_name
    if not table.columns:
        if len(new.schema) != len(table.schema):
            raise InputError(
                f"The rows of {name} have {len(table.schema)} fields, but the new ones "
                f"{len(new.schema)}."
            )
        given = dict(zip(table.schema.names, new.schema.types, strict=True))
    kinds = given | table.types_by_name
    for column in given.keys() & table.types_by_name.keys():
        fitted = fitted_type(name, table, column, given[column])
        if (
            table.format == "parquet"
            and pa.types.is_floating(fitted)
            and fitted != given[column] != pa.null()
        ):
            raise RunError(
                f"Another write has just made {column!r} {fitted} in {name}. Run this again."
            )
        if not (table.is_hadoop_text and kinds[column] == pa.string()):
            kinds[column] = common_type([fitted, given[column]])
    return pa.schema({column: kinds[column] for column in columns or table.schema.names})


def _as_part_of(whole: Manifest, written_with: Manifest, part: Part) -> Part:
    if whole.format not in ("csv", "tsv"):
        return part
    if whole.reads_like(written_with):
        return part
    columns = part.columns or tuple(written_with.columns)
    quoted = written_with.quoted if part.quoted is None else part.quoted
    exact = written_with.exact if part.exact is None else part.exact
    return part._replace(
        columns=columns if whole.columns and list(columns) != whole.columns else None,
        quoted=None if quoted == whole.quoted else quoted,
        exact=None if exact == whole.exact else exact,
    )
