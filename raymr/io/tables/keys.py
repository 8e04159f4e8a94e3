"""Reading one key from each line or row."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

import numpy as np
import pyarrow as pa

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.columns.arrow import is_coded_text, to_numpy
from raymr.columns.batch import Batch
from raymr.columns.coded import Coded
from raymr.columns.keys import Keys, narrow_integers
from raymr.columns.matcher import first_matches
from raymr.columns.texts import Texts
from raymr.engine.chunks import concat
from raymr.engine.context import current
from raymr.io.options import FieldOptions
from raymr.io.readers import Reader, TextReader
from raymr.io.storage.files import File
from raymr.io.tables.folders import folder_values
from raymr.io.tables.json_lines import is_json
from raymr.io.tables.layout import result_layout, table_layout
from raymr.io.tables.parquet import is_parquet
from raymr.io.tables.source import one_file_reader
from raymr.io.tables.table_file import WholeTableOptions
from raymr.io.tables.values import are_plain_integers, as_names
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import split_lines, trim_spaces
from raymr.io.text.head import Head, describe_delimiter, find_column, plain_dialect, require_column
from raymr.io.text.layout import Layout
from raymr.io.text.rows import SPACES, Dialect, Rows
from raymr.io.text.sniffer import Sniffer
from raymr.kernels.compiled import Array

T = TypeVar("T", Texts, Coded)

EMPTY_KEYS = "empty keys ignored"
NO_MATCH = "lines without a match"


@dataclass(frozen=True, kw_only=True)
class KeyOptions(FieldOptions):
    field: Annotated[int | None, "take the Nth field, split on white space or the delimiter"] = None
    column: Annotated[str | None, "take this column of a CSV, TSV, JSON Lines or Parquet table"] = (
        None
    )
    regex: Annotated[str | None, "take the first group of this Python pattern"] = None
    header: Annotated[bool, "drop each file's first line"] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(1, field=self.field)
        if sum(choice is not None for choice in (self.field, self.column, self.regex)) > 1:
            raise InputError(
                "Pass only one of ",
                Flag("field"),
                ", ",
                Flag("column"),
                " and ",
                Flag("regex"),
                ".",
            )
        if self.delimiter is not None and self.field is None and self.column is None:
            raise InputError(
                Flag("delimiter"),
                " needs ",
                Flag("field"),
                " or ",
                Flag("column"),
                ", to say which field is the key.",
            )
        try:
            re.compile(self.regex or "")
        except re.error as error:
            raise InputError(Flag("regex"), f" {self.regex!r} is not a pattern: {error}.") from None


def key_reader(options: KeyOptions, file: File) -> Reader:
    is_plain = not file.manifest or file.manifest.is_plain
    in_folder = options.column in folder_values(file)
    if is_parquet(file) or not is_plain or in_folder or (options.column and is_json(file)):
        return one_file_reader(
            file,
            WholeTableOptions(
                delimiter=options.delimiter, quote=options.quote, escape=options.escape, header=True
            ),
            lambda schema: [key_column(options, file.name, schema.names)],
            partial(table_keys, options),
            takes_coded=True,
        )
    if options.column is not None:
        return _column_reader(options.column, options, file)
    skip = file.header_bytes
    if options.header and not file.manifest:
        head = Head.of(file)
        skip = head.skip_to(head.lines()[1:])
    note = ", header dropped" if skip else ""
    if options.field:
        dialect = plain_dialect(options.delimiter or SPACES, quotes=False)
        if file.manifest and not options.delimiter:
            dialect = Layout.of_result(file).dialect
        remedy = Message("Check the line, and ", Flag("delimiter"), ".")
        layout = Layout(dialect, skip, options.field, is_exact=True, remedy=remedy)
        description = f"{describe_delimiter(dialect.first)} lines, field {options.field}{note}"
        return layout.reader(file, description, partial(_field_keys, dialect, options.field - 1))
    return TextReader(file, f"one key a line{note}", partial(_line_keys, options.regex), skip=skip)


def key_column(options: KeyOptions, place: str, names: list[str]) -> str:
    wanted = options.column or options.field
    if wanted is None and len(names) != 1:
        raise InputError(
            f"{place} has the columns {names!r:.300}. Pick one with ", Flag("column"), "."
        )
    return names[require_column(place, str(wanted or 1), names)]


def table_keys(options: KeyOptions, table: pa.Table) -> Batch:
    """Keys from a table of one column."""
    chunks = table.column(0)
    if is_coded_text(chunks.type) and len(chunks):  # Arrow is slow to merge their dictionaries
        parts = map(Coded.of_dictionary, filter(len, chunks.chunks))
        return concat(_coded_keys(options.regex, part) for part in parts)
    column = chunks.combine_chunks()
    if options.regex is None and are_plain_integers(column):
        return Batch(key=Keys(narrow_integers(to_numpy(column).astype(np.int64))))
    return _parse_keys(_extract_matches(options.regex, as_names(column)), EMPTY_KEYS)


def _column_reader(column: str, options: KeyOptions, file: File) -> Reader:
    def has_column(names: list[str]) -> bool:
        return not column.isdecimal() and find_column(column, names) is not None

    if file.manifest:
        layout = result_layout(file)
    else:
        layout = table_layout(Sniffer(Head.of(file), options, has_column).sniff(), header=True)
    names = layout.names or [str(number + 1) for number in range(layout.least)] or [column]
    number = require_column(file.name, column, names)
    description = (
        f"{describe_delimiter(layout.dialect.first)} table{layout.notes}, column {names[number]}"
    )
    return layout.reader(file, description, partial(_field_keys, layout.dialect, number))


def _line_keys(regex: str | None, block: TextBlock) -> Batch:
    return _parse_keys(_extract_matches(regex, split_lines(block)))


def _field_keys(dialect: Dialect, number: int, rows: Rows) -> Batch:
    fields = rows.column(number)
    is_trimmed = dialect.trim and not rows.has_quotes
    return _parse_keys((fields if is_trimmed else trim_spaces(fields)).packed(), EMPTY_KEYS)


def _coded_keys(regex: str | None, column: Coded) -> Batch:
    """The same keys as from plain text, with each value looked at once."""
    values = Texts.from_arrow(column.values)
    keys, counter = trim_spaces(values), EMPTY_KEYS
    if regex is not None:
        column = _only(column, column.spread(keys.lengths > 0))
        keys, counter = trim_spaces(first_matches(re.compile(regex), values)), NO_MATCH
    column = Coded(keys.to_arrow(), column.codes)
    return Batch(key=_only(column, column.spread(keys.lengths > 0), counter))


def _extract_matches(regex: str | None, texts: Texts) -> Texts:
    """Without white space at their ends. A blank text has no match, and is not counted."""
    filled = trim_spaces(texts)
    if regex is None:
        return filled
    keys = trim_spaces(first_matches(re.compile(regex), _only(texts, filled.lengths > 0)))
    return _only(keys, keys.lengths > 0, NO_MATCH)


def _only(rows: T, wanted: Array, counter: str | None = None) -> T:
    """The others add to the `counter`."""
    if wanted.all():
        return rows
    if counter:
        current().tally.counters[counter] += int((~wanted).sum())
    return rows[wanted]


def _parse_keys(texts: Texts, counter: str | None = None) -> Batch:
    return Batch(key=Keys.parse(_only(texts, texts.ends > texts.starts, counter)))
