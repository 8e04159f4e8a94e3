"""Reading whole tables: CSV, TSV, JSON Lines and Parquet."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from raymr.engine.context import current
from raymr.engine.errors import InputError
from raymr.io import bad_lines
from raymr.io.blocks import Block
from raymr.io.fields import split_lines
from raymr.io.files import File
from raymr.io.head import Head, require_column
from raymr.io.readers import ParquetReader, Reader, TextReader, is_parquet, parquet_schema
from raymr.io.rows import Rows
from raymr.io.source import TextOptions
from raymr.io.tables import fitting_rows, table_layout

# Only what prints back as it was written is a number, so `007` and `1e5` stay text.
NUMBERS = {
    pa.int64(): r"0|-?[1-9][0-9]{0,17}",
    pa.float64(): r"-?(0|[1-9][0-9]{0,14})|-?(0|[1-9][0-9]*)\.[0-9]+([eE][+-]?[0-9]+)?",
}


@dataclass(frozen=True, kw_only=True)
class WholeTableOptions(TextOptions):
    delimiter: str | None = None
    header: bool = True
    columns: Sequence[str] | None = None
    types: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Columns:
    """A file's column names and, where values are text that may be numbers, its first ones."""

    names: list[str]
    samples: dict[str, list[str]] | None = None


def table_reader(options: WholeTableOptions, file: File) -> tuple[Reader, Columns]:
    """The reader yields Arrow tables."""
    if is_parquet(file):
        names = parquet_schema(file).names
        names = [names[require_column(file.name, name, names)] for name in options.columns or names]
        return ParquetReader(file, "Parquet", lambda table: table, names), Columns(names)
    head = Head.of(file)
    if file.suffix in (".jsonl", ".ndjson", ".json") or head.block.raw.startswith(b'{"'):
        objects = (_object(line.fields[0]) or {} for line in head.lines())
        names = list(options.columns or dict.fromkeys(name for item in objects for name in item))
        convert = partial(_json_table, names, options.columns is None)
        return TextReader(file, "JSON Lines", convert), Columns(names)
    layout = table_layout(file, options.delimiter)
    if not layout.names or not (options.header or file.manifest):
        width = max((len(row.fields) for row in head.rows(layout.dialect)[:1]), default=0)
        layout = replace(layout, names=[f"column_{n + 1}" for n in range(width)], skip=0, titles=0)
    names = list(options.columns or layout.names)
    numbers = [require_column(file.name, name, layout.names) for name in names if layout.names]
    rows = [row.fields for row in head.rows(layout.dialect) if row.offset >= layout.skip]
    samples = {name: [r[n] for r in rows if r[n:]] for name, n in zip(names, numbers, strict=False)}
    convert = partial(_text_table, names, numbers, len(layout.names))
    return TextReader(file, layout.description, convert, layout.dialect, layout.skip), Columns(
        names, samples
    )


def guess_types(files: Sequence[Columns]) -> dict[str, pa.DataType]:
    """One type for each text column in all the files, so that equal keys stay equal."""
    samples: dict[str, list[str]] = {}
    for name, values in (item for file in files for item in (file.samples or {}).items()):
        samples.setdefault(name, []).extend(filter(None, values))
    return {
        name: next(
            (
                t
                for t, form in NUMBERS.items()
                if values and all(re.fullmatch(form, v) for v in values)
            ),
            pa.string(),
        )
        for name, values in samples.items()
    }


def conformed(
    names: list[str], guessed: Mapping[str, pa.DataType], asked: Mapping[str, Any], table: pa.Table
) -> pa.Table:
    from pyarrow import compute

    columns = []
    for name in names:
        column = table[name] if name in table.column_names else pa.nulls(len(table))
        kind = asked.get(name, guessed.get(name, column.type))
        kind = pa.type_for_alias(kind) if isinstance(kind, str) else kind
        try:
            if pa.types.is_large_string(column.type) and not pa.types.is_string(kind):
                column = compute.if_else(compute.equal(column, ""), None, column)
                if name not in asked and kind == pa.int64():
                    fits = compute.match_substring_regex(column, "^(0|-?[1-9][0-9]*)$")
                    if len(odd := column.filter(compute.invert(fits))):
                        raise pa.ArrowInvalid(f"it holds {odd[0].as_py()!r:.60}")
            columns.append(column.cast(kind))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(
                f"{current().place}: the column {name!r} is not all {kind}: {error}. "
                f"Name its type, such as types={{{name!r}: 'string'}}."
            ) from None
    return pa.table(columns, names)


def _text_table(names: list[str], numbers: list[int], width: int, rows: Rows) -> pa.Table:
    rows = fitting_rows(rows, width, width, "Check the line, and the delimiter.")
    rows = rows.only(rows.filled_widths() > 0)
    return pa.table([rows.column(number).to_arrow() for number in numbers], names)


def _object(line: str) -> dict[str, Any] | None:
    try:
        return item if isinstance(item := json.loads(line), dict) else None
    except (ValueError, RecursionError):
        return None


def _json_table(names: list[str], strict: bool, block: Block) -> pa.Table:
    lines, objects, known = split_lines(block), [], set(names)
    for start, line in zip(lines.starts.tolist(), lines.tolist(), strict=True):
        if (item := _object(line)) is not None and not (strict and item.keys() - known):
            objects.append(item)
        elif item is not None:
            problem = "has a field that the first lines lack. List those you want in columns=."
            bad_lines.reject(block, [start], problem)
        elif line.strip():
            bad_lines.reject(block, [start], "is no JSON object.")
    try:
        return pa.table({name: [item.get(name) for item in objects] for name in names})
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"{block.file.name}: a field's values differ in type: {error}") from None
