"""The one rule for a delimited table's delimiter, title lines and header."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import itemgetter
from typing import NoReturn

import numpy as np

from raymr.columns.texts import SLACK
from raymr.engine.errors import InputError
from raymr.io.options import FieldOptions
from raymr.io.storage.files import File
from raymr.io.tables.numbers import MISSING
from raymr.io.text import bad_lines
from raymr.io.text.fields import split_fields
from raymr.io.text.head import MAX_TITLE_LINES, Head, Row, find_column, is_number, plain, separated
from raymr.io.text.rows import SPACES, Dialect, Rows

DELIMITERS = ("\t", ",", ";", "|")
DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]*)?")
NUMBERS = re.compile(rb"(?<![^\r\n])[-+.\deE \t]+(?![^\r\n])")


@dataclass(frozen=True)
class TableLayout:
    """`header` has the header's own cells. `body` is the first rows below it."""

    dialect: Dialect
    header: Row | None
    width: int
    skip: int
    titles: int = 0
    body: tuple[Row, ...] = ()
    head: Head | None = None

    @property
    def names(self) -> list[str]:
        return self.header.fields if self.header else []

    @property
    def description(self) -> str:
        return f"{separated(self.dialect.first)} table{title_note(self.titles)}"


def table_layout(
    file: File, options: FieldOptions, header: bool | None, wanted: str | None = None
) -> TableLayout:
    """The header is the first row that is as wide as the table, or that names `wanted`."""
    if result := file.manifest:
        names = [name for name in result.columns if name not in result.partition_by]
        if width := len(names or result.types or ()):
            return TableLayout(
                result_dialect(file), Row(0, names) if names else None, width, file.header_bytes
            )
        return _reading(Head.of(file), result_dialect(file), False, None)[1]
    head = Head.of(file)
    delimiter = options.delimiter or head.delimiter
    dialects = (
        plain(own, trim_quoted=False) for own in ([delimiter] if delimiter else _candidates(head))
    )
    readings = (_reading(head, options.quoting(own), header, wanted) for own in dialects)
    layout = max(readings, key=itemgetter(0))[1]
    if not layout.width and head.block.size:
        _require_closed_quotes(head, layout.dialect)
    if wanted is None and layout.header:
        _require_header(head, layout, header is None, not delimiter)
    return layout


def _require_closed_quotes(head: Head, dialect: Dialect) -> None:
    """Or a file whose first row does not end would pass for an empty one."""
    if len(unclosed := split_fields(head.block, dialect).unclosed):
        line = Row(head.block.offset + int(unclosed[0]), [])
        raise InputError(
            f"{head.place(line)} opens a quote that is not closed in the file's first lines. "
            "Close it, or see --no-quotes and --escape."
        )


def _candidates(head: Head) -> list[str]:
    """Where several fit equally well, the first wins."""
    text = bytes(head.block.text)
    usual = "\t" if head.file.suffix in (".tsv", ".tab") else ","
    only_decimal_commas = b";" in text and not re.search(rb"(?<!\d),|,(?!\d)", text)
    spaces = [SPACES] if re.match(rb'"[^"\r\n]*" "', text) else []  # as R writes them
    first = ";" if usual == "," and only_decimal_commas else usual
    others = (own for own in DELIMITERS if own != first and own.encode() in text)
    return [first, *others, *spaces]


def _reading(
    head: Head, dialect: Dialect, header: bool | None, wanted: str | None
) -> tuple[list[int], TableLayout]:
    """How well the dialect fits, and the table that it gives."""
    if not (rows := head.rows(dialect)):
        return [], TableLayout(dialect, None, 0, head.skip_to(rows))
    start = 0 if header is False else _header_row(rows, wanted)
    top, body = rows[start], rows[start + (header is not False) :]
    names = top.fields if header is False else head.names(top, body)
    named = wanted is not None and find_column(wanted, names) is not None
    fitting = sum(len(row.filled) <= len(names) <= len(row.fields) for row in body)
    alike = len(names) > 1 and 2 * fitting >= len(body)
    flawless = alike and not start and fitting == len(body)
    fit = [named, -start if named else 0, flawless, alike, len(names), fitting == len(body), -start]
    # A line whose quote never closes is no row of the head, and the reader has to report it.
    first_line = Row(head.block.offset, [])
    skip = head.skip_to([first_line]) if header is False else head.end_of(top, dialect)
    cells = None if header is False else top._replace(fields=names)
    return fit, TableLayout(dialect, cells, len(names), skip, start, tuple(body), head)


def _header_row(rows: list[Row], wanted: str | None) -> int:
    top = rows[: MAX_TITLE_LINES + 1]
    if wanted and not wanted.isdecimal():
        return next((n for n, r in enumerate(top) if find_column(wanted, r.fields) is not None), 0)
    wide = [len(row.filled) > 1 for row in rows]
    comments = len(list(takewhile(lambda row: row.fields[0].startswith("# "), top)))
    if [any(map(is_value, row.fields)) for row in rows[comments : comments + 2]] == [False, True]:
        wide[:comments] = [False] * comments  # names over numbers follow them
    return wide.index(True) if any(wide[: len(top)]) and 2 * sum(wide) > len(wide) else 0


def _require_header(
    head: Head, layout: TableLayout, may_be_data: bool, may_be_one_column: bool
) -> None:
    """Stop if the row that is taken for the header may be none."""
    assert layout.header
    header, evident = layout.header, False
    for number, name in enumerate(layout.names):
        below = {row.fields[number] for row in layout.body if row.fields[number:]} - {"", *MISSING}
        if not is_value(name) and not (name in MISSING and below):
            evident |= bool(below - {name}) and all(map(is_value, below - {name}))
        elif may_be_data and all(map(is_value, below)) and not _is_set_off(layout, number):
            _ask(head, header, "a header, or a row like the others", "header=True or header=False")
    above = head.rows(layout.dialect)[: layout.titles]
    set_apart = re.search(
        rb"(\r\n|\r|\n)[ \t]*\1", head.block.text[: header.offset - head.block.offset]
    )
    if may_be_one_column and len(above) == 1 == len(above[0].fields) and not (evident or set_apart):
        choice = f"delimiter={layout.dialect.first!r}, or another delimiter for a single column"
        _ask(head, above[0], "a title, or the header of a single column", choice)


def _is_set_off(layout: TableLayout, number: int) -> bool:
    """A name such as `"2020"` is text if the numbers, or any other field, do without quotes."""
    assert layout.header
    rows = layout.header, *layout.body
    return any(layout.header.quoted[number:][:1]) and not all(all(row.quoted) for row in rows)


def is_value(text: str) -> bool:
    return is_number(text) or bool(DATE.fullmatch(text))


def _ask(head: Head, row: Row, readings: str, choice: str) -> NoReturn:
    raise InputError(f"{head.place(row)}: {row.fields!r:.100} could be {readings}. Pass {choice}.")


def result_dialect(file: File) -> Dialect:
    """The dialect of a part that raymr wrote."""
    result = file.manifest
    assert result
    if result.shape and result.format == "tsv" and not file.header_bytes:
        return Dialect(",", "\t", quotes=False)
    return plain(
        "," if result.format == "csv" else "\t",
        quotes=result.quoted,
        needless_quotes=result.exact or result.format == "csv",
    )


def title_note(lines: int) -> str:
    return f", {lines} title line{'s' * (lines > 1)} passed over" if lines else ""


def respaced(rows: Rows, dialect: Dialect, width: int) -> Rows:
    """Where tabs separate, a line of `width` numbers may have any white space between them."""
    if (dialect.first, dialect.rest) != ("\t", "\t") or rows.width_range == (width, width):
        return rows

    def with_tabs(line: re.Match[bytes]) -> bytes:
        words = line[0].split()
        fits = len(words) == width and all(is_number(word.decode()) for word in words)
        return b"\t".join(words).ljust(len(line[0])) if fits else line[0]

    block = rows.block.part(0, rows.used)
    raw = bytearray(NUMBERS.sub(with_tabs, block.text)) + bytes(SLACK)
    return split_fields(replace(block, raw=raw), dialect)


def fitting_rows(rows: Rows, least: int, most: int, remedy: str) -> Rows:
    """The rows with an allowed number of fields. Others are bad, unless they are all empty."""
    widths, (narrowest, widest) = rows.widths, rows.width_range
    if not len(rows) or least <= narrowest <= widest <= most:
        return rows
    filled = rows.filled_widths()
    fits = (least <= widths) & (filled <= most)
    bad = np.flatnonzero(~fits & (filled > 0))

    def problem(number: int) -> str:
        width = int(widths[bad[number]])
        wanted = least if width < least else most
        return f"has {width} field{'s' * (width != 1)}, not {wanted}. {remedy}"

    bad_lines.reject(rows.block, rows.line_starts[bad], problem)
    return rows.only(fits)
